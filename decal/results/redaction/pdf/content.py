"""Rewrites a content stream without the glyphs, outlines and images that lie under a cover."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pikepdf
from pikepdf import Array, Dictionary, Name, Operator

from decal.imaging.boxes import enclosing_box
from decal.results.redaction.pdf import paths
from decal.results.redaction.pdf.geometry import IDENTITY, UNIT_BOX, mapped, matrix_of
from decal.results.redaction.pdf.survey import Placement, Survey
from decal.results.redaction.pdf.text import TextState
from decal.utils.errors import DecalError

_DRAWN_RESOURCES = ("/XObject", "/Pattern", "/Shading", "/ExtGState", "/Font")
_GRADIENTS = (2, 3)
"""The types of shading that can't hold a picture."""
_EVERYWHERE = (-1e6, -1e6, 1e6, 1e6)
_DEEPEST = 40
_PLAIN_COLOURS = {"fill": ("g", "rg", "k", "cs"), "stroke": ("G", "RG", "K", "CS")}


@dataclass
class _State:
    matrix: np.ndarray
    line_width: float = 1
    text: TextState = field(default_factory=TextState)
    patterns: dict[str, tuple[str, Any]] = field(default_factory=dict)
    """The name and object of each pattern that can hold a picture, by "fill" and "stroke"."""

    def copy(self) -> "_State":
        return replace(self, text=replace(self.text), patterns=dict(self.patterns))


class Content:
    """One page's or form's instructions, less what is under a cover. The original is left as it is.

    Args:
        survey: Knows the covers, and is told what is drawn and erased.
        source: The page or form.
        resources: Those in force for it.

    Attributes:
        changed: Whether anything was erased.
    """

    def __init__(
        self,
        survey: Survey,
        source: Any,
        resources: Any,
        state: _State | None = None,
        owners: tuple[Placement, ...] = (),
    ) -> None:
        if len(owners) > _DEEPEST:
            raise DecalError(f"its forms are nested over {_DEEPEST} deep")
        self.changed = False
        self._survey, self._resources, self._owners = survey, resources, owners
        self._state, self._saved = state or _State(np.eye(3)), list[_State]()
        self._kept: list[Any] = []
        self._used: dict[str, dict[str, Any]] = defaultdict(dict)
        self._subpaths: list[paths.Subpath] = []
        self._clip: list[Any] = []
        for instruction in pikepdf.parse_content_stream(source):
            self._take(instruction, str(instruction.operator))

    def data(self) -> bytes:
        """The new stream. It leaves the graphics state as it found it."""
        body = pikepdf.unparse_content_stream(self._kept)
        return b"q\n" + body + b"\nQ" * (len(self._saved) + 1) + b"\n"

    def resources(self) -> Dictionary:
        """Only those that the new stream draws with."""
        items = self._resources.items()
        others = {kind: one for kind, one in items if kind not in _DRAWN_RESOURCES}
        return Dictionary(others | {kind: Dictionary(one) for kind, one in self._used.items()})

    def _take(self, instruction: Any, operator: str) -> None:
        operands, state = instruction.operands, self._state
        if operator in paths.BUILDING:
            if operator in ("m", "re") or not self._subpaths:
                self._subpaths.append(paths.Subpath())
            self._subpaths[-1].instructions.append(instruction)
        elif operator in ("W", "W*"):
            self._clip = [instruction]
        elif operator in paths.ENDING:
            self._paint(instruction, operator)
        elif operator in ("Tj", "TJ", "'", '"'):
            self._show(operator, operands)
        elif operator == "Do":
            self._place(str(operands[0]))
        elif operator == "gs":
            self._set_parameters(str(operands[0]))
        elif operator == "sh":
            self._shade(instruction, str(operands[0]))
        elif operator == "INLINE IMAGE":
            if not self._erases(UNIT_BOX).any():
                self._kept.append(instruction)
        elif operator != "Q" or self._saved:
            self._kept.append(instruction)
            self._follow(operator, operands, state)

    def _follow(self, operator: str, operands: Any, state: _State) -> None:
        if operator == "q":
            self._saved.append(state.copy())
        elif operator == "Q":
            self._state = self._saved.pop()
        elif operator == "cm":
            state.matrix = matrix_of(operands) @ state.matrix
        elif operator == "w":
            state.line_width = float(operands[0])
        elif operator == "Tm":
            state.text.start_line(matrix_of(operands))
        elif operator == "Tf":
            name, size = str(operands[0]), float(operands[1])
            state.text.font = self._survey.font(self._resource("/Font", name))
            state.text.font_name, state.text.size = name, size
            stand_in = Dictionary(Type=Name.Font, Subtype=Name.Type1, BaseFont=Name.Helvetica)
            self._used["/Font"].setdefault(name, stand_in)  # Until a glyph of it is kept.
        elif operator in ("scn", "SCN"):
            self._set_colour("fill" if operator == "scn" else "stroke", operands)
        else:
            state.text.follow(operator, operands)
            for paint, operators in _PLAIN_COLOURS.items():
                if operator in operators:
                    state.patterns.pop(paint, None)

    def _resource(self, kind: str, name: str) -> Any:
        return self._resources.get(kind, {}).get(name)

    def _use(self, kind: str, name: str, resource: Any) -> None:
        if resource is not None:
            self._used[kind][name] = resource

    def _emit(self, operator: str, *operands: Any) -> None:
        self._kept.append((operands, Operator(operator)))

    def _erases(self, boxes: Any, owner: Placement | None = None) -> np.ndarray:
        """Which of some boxes in user space touch a cover. They are noted as erased."""
        owner = owner or (self._owners[-1] if self._owners else None)
        erased = self._survey.erase(mapped(boxes, self._state.matrix), owner)
        self.changed |= bool(erased.any())
        return erased

    def _set_colour(self, paint: str, operands: Any) -> None:
        self._state.patterns.pop(paint, None)
        if not (operands and isinstance(operands[-1], Name)):
            return
        name = str(operands[-1])
        pattern = self._resource("/Pattern", name)
        if pattern is None or pattern.get("/Shading", {}).get("/ShadingType") in _GRADIENTS:
            self._use("/Pattern", name, pattern)
        else:
            self._state.patterns[paint] = name, pattern
            self._survey.drop(pattern)  # Unless something that is kept is painted with it.
            self._used["/Pattern"].setdefault(name, _blank_pattern(self._survey.pdf))

    def _keep_patterns(self, paints: list[str]) -> None:
        for name, pattern in filter(None, map(self._state.patterns.get, paints)):
            self._use("/Pattern", name, pattern)
            self._survey.keep(pattern, with_parts=True)

    def _paint(self, instruction: Any, operator: str) -> None:
        subpaths, clip = self._subpaths, self._clip
        self._subpaths, self._clip = [], []
        paints = [paint for paint, operators in paths.PAINTS.items() if operator in operators]
        is_frame = not paints and len(subpaths) == 1 and subpaths[0].is_rectangle
        if self._survey.has_covers and not is_frame:
            subpaths = [one for one in subpaths if self._keeps(one, paints)]
        if subpaths:
            self._keep_patterns(paints)
            self._kept += [part for one in subpaths for part in one.instructions]
        elif clip:
            self._emit("re", 0, 0, 0, 0)
        if subpaths or clip:
            self._kept += [*clip, instruction]

    def _keeps(self, subpath: paths.Subpath, paints: list[str]) -> bool:
        """A shape whose outline stays clear of the covers has only a plain colour under them."""
        reach = self._state.line_width / 2 if "stroke" in paints else 0
        outline = subpath.segment_boxes() + np.array([-1, -1, 1, 1]) * reach
        if not len(outline):
            return False
        if any(paint in self._state.patterns for paint in paints):
            return not self._erases(enclosing_box(outline)).any()
        box = mapped(enclosing_box(outline), self._state.matrix)[0]
        if subpath.is_rule and self._survey.is_background(box):
            return True
        return not self._erases(outline).any()

    def _show(self, operator: str, operands: Any) -> None:
        text = self._state.text
        steps: list[tuple[str, list[Any]]] = []
        if operator == '"':
            steps += [("Tw", [operands[0]]), ("Tc", [operands[1]])]
        if operator in ("'", '"'):
            steps.append(("T*", []))
        for step, values in steps:
            self._emit(step, *values)
            text.follow(step, values)
        items = list(operands[0]) if operator == "TJ" else [operands[-1]]
        if self._survey.has_covers:
            items = text.show(items, self._erases)
        self._emit("TJ", Array(items))
        if any(isinstance(item, pikepdf.String) for item in items):
            self._use("/Font", text.font_name, self._resource("/Font", text.font_name))
            self._keep_patterns(["fill", "stroke"])

    def _shade(self, instruction: Any, name: str) -> None:
        shading = self._resource("/Shading", name)
        if shading is None:
            return
        box = [float(one) for one in shading.get("/BBox", _EVERYWHERE)]
        if shading.get("/ShadingType") in _GRADIENTS or not self._erases(box).any():
            self._use("/Shading", name, self._survey.keep(shading))
            self._kept.append(instruction)
        else:
            self._survey.drop(shading)

    def _place(self, name: str) -> None:
        drawn = self._resource("/XObject", name)
        if not isinstance(drawn, pikepdf.Stream):
            return
        if drawn.get("/Subtype") == "/Form":
            shown = self._form(drawn)
        else:
            placement = self._survey.place(drawn, self._state.matrix)
            if self._erases(UNIT_BOX, placement).any():
                self._survey.drop(drawn)
                return
            shown = self._survey.keep(drawn)
        name = name if shown is drawn else f"/Redacted{shown.objgen[0]}"
        self._use("/XObject", name, shown)
        self._emit("Do", Name(name))

    def _set_parameters(self, name: str) -> None:
        """A soft mask is a form, and may be all that gives a mark its shape."""
        parameters = self._resource("/ExtGState", name)
        mask = None if parameters is None else parameters.get("/SMask")
        if isinstance(mask, Dictionary) and isinstance(group := mask.get("/G"), pikepdf.Stream):
            shown = self._form(group)
            if shown is not group:
                mask = Dictionary(dict(mask.items()) | {"/G": shown})
                parameters = Dictionary(dict(parameters.items()) | {"/SMask": mask})
                name = f"/Redacted{shown.objgen[0]}"
        self._use("/ExtGState", name, parameters)
        self._emit("gs", Name(name))

    def _form(self, form: Any) -> Any:
        """The form itself, or a copy with less in it: another page may draw the same one."""
        state = self._state.copy()
        state.matrix = matrix_of(form.get("/Matrix", IDENTITY)) @ state.matrix
        owners = (*self._owners, self._survey.place(form, state.matrix))
        resources = form.get("/Resources", self._resources)
        inner = Content(self._survey, form, resources, state, owners)
        if not inner.changed:
            for kind, used in inner._used.items() if "/Resources" not in form else ():
                self._used[kind] |= used
            return self._survey.keep(form)
        self.changed = True
        self._survey.drop(form)
        entries = ("/Type", "/Subtype", "/BBox", "/Matrix", "/Group", "/OC")
        copy = Dictionary({key: form[key] for key in entries if key in form})
        copy.Resources = inner.resources()
        return self._survey.pdf.make_stream(inner.data(), copy)


def _blank_pattern(pdf: pikepdf.Pdf) -> Any:
    """Stands in for an erased pattern, as viewers complain of a colour that isn't defined."""
    cell = {"BBox": Array(UNIT_BOX), "XStep": 1, "YStep": 1, "Resources": Dictionary()}
    return pdf.make_stream(b"", PatternType=1, PaintType=1, TilingType=1, **cell)


def survey_form(survey: Survey, form: Any, matrix: np.ndarray) -> None:
    """Tell `survey` of all that a form draws, where `matrix` takes its own space to the page's."""
    owners = (survey.place(form, matrix),)
    Content(survey, form, form.get("/Resources", {}), _State(matrix), owners)
