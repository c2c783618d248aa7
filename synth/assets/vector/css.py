"""The CSS cascade, worked out as a browser would. resvg knows few selectors and no variables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element

import cssselect2
import tinycss2

from synth.assets.vector.css_values import (
    Token,
    UndefinedVariableError,
    is_fallback,
    plain_paint,
    plain_transform,
    substitute,
)
from synth.assets.vector.svg_tree import SVG, link_targets, tag_of

_PAINTS = ("fill", "stroke", "color", "stop-color", "flood-color", "lighting-color")
_ORDINARY_SCREEN = re.compile(
    r"(only|screen|all|and|\s|\(prefers-color-scheme:\s*light\)|\(color-gamut:[^)]*\))*"
)
"""The media queries that hold."""


class _Declaration(NamedTuple):
    name: str
    value: str
    important: bool = False


class Styled:
    """A copy of an SVG tree in which each element's `style` holds its own final, plain values.

    Args:
        root: The tree, from `parse_svg`.

    Attributes:
        root: The copy. It has no style sheets.
        undefined: The variables that colours refer to, and that the file doesn't define.
    """

    def __init__(self, root: Element) -> None:
        self.undefined: set[str] = set()
        self._declarations = _cascade(root)
        self._targets = link_targets(root)
        self._copies = Element(f"{SVG}defs")
        self._root_variables = self._variables(root, {})
        self.root = self._resolve(root, {})
        self.root.append(self._copies)

    def _variables(self, element: Element, inherited: dict[str, str]) -> dict[str, str]:
        own = {d.name: d.value for d in self._declarations[element] if d.name.startswith("--")}
        return inherited | own if own else inherited

    def _resolve(self, element: Element, inherited: dict[str, str]) -> Element:
        variables = self._variables(element, inherited)
        copy = Element(element.tag)
        copy.text, copy.tail = element.text, element.tail
        for name, value in element.items():
            if name not in _PAINTS and name != "style":
                with suppress(UndefinedVariableError):
                    copy.set(name, substitute(value, variables))
        if style := self._final_values(self._declarations[element], variables):
            copy.set("style", ";".join(f"{name}:{value}" for name, value in style.items()))
        copy.extend(
            [self._resolve(child, variables) for child in element if tag_of(child) != "style"]
        )
        target = self._targets.get(element.get("href", ""))
        if tag_of(element) == "use" and target is not None and variables != self._root_variables:
            # What `use` shows inherits variables from it, so it needs a target of its own.
            shown = self._resolve(target, variables)
            shown.set("id", f"{target.get('id')}-decal-{len(self._copies)}")
            self._copies.append(shown)
            copy.set("href", f"#{shown.get('id')}")
        return copy

    def _final_values(
        self, declarations: Sequence[_Declaration], variables: Mapping[str, str]
    ) -> dict[str, str]:
        """The last declaration of each property that is valid."""
        style: dict[str, str] = {}
        for name, written, _ in declarations:
            if name.startswith("--"):
                continue
            try:
                value = substitute(written, variables).strip()
            except UndefinedVariableError as error:
                if name in _PAINTS and name not in style:
                    self.undefined.add(str(error))
                continue
            if name not in _PAINTS:
                style.pop(name, None)  # It must follow any shorthand that it overrides.
                style[name] = plain_transform(value) if name == "transform" else value
            elif paint := plain_paint(value):
                if not (value.startswith("color(") and is_fallback(style.get(name, ""), paint)):
                    style[name] = paint
            elif "(" in value and name not in style:
                raise ValueError(f"the colour '{value}' isn't understood")
        if style.get("transform-box") == "fill-box":  # resvg would turn it about the wrong point.
            style.pop("transform", None)
        return style


def style_of(element: Element) -> dict[str, str]:
    """The properties in the `style` attribute of `element`, by name."""
    return {name: value for name, value, _ in _parse_declarations(element.get("style", ""))}


def _cascade(root: Element) -> dict[Element, list[_Declaration]]:
    """Each element's declarations, from the weakest to the strongest."""
    matcher = cssselect2.Matcher()
    sheets = ["".join(sheet.itertext()) for sheet in root.iter() if tag_of(sheet) == "style"]
    for sheet in sheets:
        for rule in _active_rules(tinycss2.parse_stylesheet(sheet, skip_comments=True)):
            declarations = _parse_declarations(tinycss2.serialize(rule.content))
            with suppress(cssselect2.SelectorError):
                for selector in cssselect2.compile_selector_list(rule.prelude):
                    matcher.add_selector(selector, declarations)
    cascade = {}
    for node in cssselect2.ElementWrapper.from_xml_root(root).iter_subtree():
        element = node.etree_element
        found = [_Declaration(name, value) for name, value in element.items() if name in _PAINTS]
        for _, _, pseudo_element, declarations in matcher.match(node) if sheets else ():
            if not pseudo_element:
                found += declarations
        found += _parse_declarations(element.get("style", ""))
        cascade[element] = sorted(found, key=lambda declaration: declaration.important)
    return cascade


def _active_rules(rules: Sequence[Token]) -> Iterator[Token]:
    for rule in rules:
        if rule.type == "qualified-rule":
            yield rule
        elif rule.type == "at-rule" and rule.content:
            condition = tinycss2.serialize(rule.prelude).strip().lower()
            if rule.lower_at_keyword == "media":
                holds = any(map(_ORDINARY_SCREEN.fullmatch, condition.split(",")))
            else:
                holds = rule.lower_at_keyword in ("layer", "supports") and condition[:4] != "not "
            if holds:
                yield from _active_rules(tinycss2.parse_rule_list(rule.content))


@lru_cache(4096)
def _parse_declarations(block: str) -> tuple[_Declaration, ...]:
    return tuple(
        _Declaration(
            item.name if item.name.startswith("--") else item.lower_name,
            tinycss2.serialize(item.value).strip(),
            item.important,
        )
        for item in tinycss2.parse_blocks_contents(block, skip_comments=True)
        if item.type == "declaration"
    )
