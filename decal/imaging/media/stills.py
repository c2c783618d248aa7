"""Images and PDFs as streams of frames."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from decal.imaging.images import IMAGE_SUFFIXES, frame_count, image_frames
from decal.imaging.media.frames import Damage, Frame, Media
from decal.imaging.pages import Pdf
from decal.utils.errors import DecalError

_PAGES_AT_ONCE = 50
"""PDFium keeps all that it has read of a document, so a long one is opened anew."""


class Photo(Media):
    """An image file. The pages of a TIFF and the frames of an animation are numbered as pages."""

    kind, suffixes = "image", IMAGE_SUFFIXES
    count: int

    def __init__(self, source: Path | bytes) -> None:
        super().__init__(source)
        self.count = frame_count(source)

    def frames(self, after: int = 0) -> Iterator[Frame]:
        page = after
        try:
            for pixels in islice(image_frames(self.source), after, None):
                page += 1
                yield Frame(pixels, self.path, page if self.count > 1 else None)
        except DecalError as error:
            if not page:
                raise
            self.damage = Damage(f"{error} It was read up to page {page}.", incomplete=True)


class Document(Media):
    """A PDF. A page that can't be drawn doesn't stop the others."""

    kind, suffixes = "pdf", frozenset({".pdf"})
    count: int

    def __init__(self, source: Path | bytes) -> None:
        super().__init__(source)
        with Pdf(source) as pdf:
            self.count = len(pdf)

    def frames(self, after: int = 0) -> Iterator[Frame]:
        errors: list[str] = []
        for first in range(0, self.count, _PAGES_AT_ONCE):
            with Pdf(self.source) as pdf:
                for index in range(first, min(first + _PAGES_AT_ONCE, self.count)):
                    try:
                        if index < after:
                            pdf.size_points(index)  # Its damage still counts.
                            continue
                        pixels = pdf.render(index)
                        to_points = pdf.pixels_to_points(index, (pixels.shape[1], len(pixels)))
                    except DecalError as error:
                        errors.append(str(error))
                    else:
                        yield Frame(pixels, self.path, index + 1, to_points)
        if len(errors) == self.count:
            raise DecalError(errors[0] if errors else f"Cannot read {self.name}: it has no pages.")
        if errors:
            unread = f"{len(errors)} of its {self.count} pages went unread."
            self.damage = Damage(f"{errors[0]} {unread}", incomplete=True)
