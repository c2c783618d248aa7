"""The page's review as a notebook widget. It runs the same scripts, and saves every change."""

import base64
import json
from itertools import count
from pathlib import Path
from typing import Any

import anywidget
import av

from decal.imaging.images import encode_jpeg, open_image, shrink_to
from decal.results.folder import PREDICTIONS
from decal.results.page.document import REVIEW_SCRIPTS, read_content, static_text
from decal.results.page.saved_review import REVIEW, encode_review, saved_review
from decal.utils.errors import DecalError
from decal.utils.files import write_file

_LONGEST_PICTURE = 1600
_STYLE = f"const STYLE = {json.dumps(static_text('base.css', 'review.css'))};\n"


class ReviewWidget(anywidget.AnyWidget):
    """Reviews the results in `folder`. See `review_results`."""

    _esm = _STYLE + static_text(*REVIEW_SCRIPTS, "widget.js")

    def __init__(self, folder: Path) -> None:
        content = read_content(folder)
        super().__init__()
        self._folder, self._content = folder.absolute(), content
        # Judgements go by annotation id, and so fit only the predictions that are shown.
        self._predictions = (folder / PREDICTIONS).read_bytes()
        self._pictures = {hit["crop"] for hit in content["hits"]}
        self._pictures |= {source["picture"] for source in content["sources"]}
        self._shown: dict[str, bytes | None] = {}
        """By view, the review.json that it started from or last saved."""
        self.on_msg(self._answer)

    def _answer(self, _: object, request: dict[str, Any], buffers: object) -> None:
        view, answer = request["view"], None
        if request["kind"] == "content":
            self._shown[view] = self._stored()
            review = saved_review(self._folder, self._content)
            answer = json.dumps(self._content | {"review": review})
        elif request["kind"] == "save":
            answer = self._save(view, request["changes"], request["complete"])
        elif request["path"] in self._pictures:
            answer = _picture_url(self._folder / request["path"], request.get("time"))
        self.send({"ticket": request["ticket"], "answer": answer})

    def _stored(self) -> bytes | None:
        path = self._folder / REVIEW
        return path.read_bytes() if path.is_file() else None

    def _save(self, view: str, changes: dict[str, Any], complete: bool) -> str:
        """Write the review, and say so. One with judgements that `view` lacks is set aside."""
        path, note = self._folder / REVIEW, ""
        try:
            if path.exists() and not (complete and self._stored() == self._shown.get(view)):
                spares = (path.with_name(f"review-{number}.json") for number in count(1))
                spare = path.rename(next(one for one in spares if not one.exists()))
                note = f" The earlier one had other judgements, and is now '{spare.name}'."
            encoded = self._shown[view] = encode_review(self._predictions, changes).encode()
            write_file(path, encoded)
        except OSError as error:
            return f"Nothing was saved in '{path}': {error.strerror}."
        return f"Saved in '{path}'.{note}"


def _picture_url(path: Path, time: float | None) -> str | None:
    """A picture, or a drawn video's frame at `time`, as a data URL. None if it has gone."""
    try:
        pixels = open_image(path) if time is None else _frame_at(path, time)
    except (DecalError, av.FFmpegError):
        return None
    jpeg = encode_jpeg(shrink_to(pixels, _LONGEST_PICTURE))
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _frame_at(path: Path, time: float) -> Any:
    with av.open(str(path)) as container:
        container.seek(int(time * av.time_base))
        for frame in container.decode(video=0):
            if (frame.time or 0) >= time - 0.001:
                break
        return frame.to_ndarray(format="rgb24")
