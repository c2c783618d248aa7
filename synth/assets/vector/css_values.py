"""Modern CSS values, rewritten in the forms that resvg reads."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import tinycss2
from tinycss2 import color4

Token = Any
_KEYWORDS = {"none", "currentcolor", "inherit", "context-fill", "context-stroke"}
_MOST_CHARACTERS = 100_000


class UndefinedVariableError(LookupError):
    """A `var()` has no value and no fallback. The message is the variable's name."""


def split_commas(tokens: Sequence[Token]) -> list[str]:
    """The text between the commas of a function's arguments, `tokens`."""
    parts = [""]
    for token in tokens:
        if token == ",":
            parts.append("")
        else:
            parts[-1] += token.serialize()
    return [part.strip() for part in parts]


def words(value: str) -> list[Token]:
    """The tokens of `value`, less white space and comments."""
    tokens = tinycss2.parse_component_value_list(value, skip_comments=True)
    return [token for token in tokens if token.type != "whitespace"]


def substitute(value: str, variables: Mapping[str, str]) -> str:
    """Replace each `var()` in `value` by its entry in `variables`, or else by its fallback."""
    if "var(" not in value.lower():
        return value
    text = ""
    for token in tinycss2.parse_component_value_list(value, skip_comments=True):
        if token.type != "function":
            text += token.serialize()
        elif token.lower_name != "var":
            text += f"{token.name}({substitute(tinycss2.serialize(token.arguments), variables)})"
        else:
            name, *fallback = split_commas(token.arguments)
            if name not in variables and not fallback:
                raise UndefinedVariableError(name)
            # A variable that refers to itself counts as undefined.
            others = {key: entry for key, entry in variables.items() if key != name}
            text += substitute(variables.get(name, ",".join(fallback)), others)
        if len(text) > _MOST_CHARACTERS:
            raise ValueError(f"a CSS variable is over {_MOST_CHARACTERS:,} characters long")
    return text


@lru_cache(4096)
def plain_paint(value: str) -> str | None:
    """A `fill`, `stroke` or colour with the colour as sRGB hex. None if it isn't understood."""
    tokens = words(value)
    if not tokens:
        return None
    first = tokens[0]  # An icc-color() or device-cmyk() may follow it.
    if first.type == "url" or (first.type == "function" and first.lower_name == "url"):
        target = first.value if first.type == "url" else tinycss2.serialize(first.arguments)
        fallback = plain_paint(" ".join(token.serialize() for token in tokens[1:])) or ""
        return "url({}) {}".format(target.strip("\"' "), fallback).strip()
    if first.type == "ident" and first.lower_value in _KEYWORDS:
        return first.lower_value.replace("currentcolor", "currentColor")
    rgba = parse_colour(first.serialize())
    return None if rgba is None else "#" + bytes(round(255 * part) for part in rgba).hex()


def is_fallback(earlier: str, wide_gamut: str) -> bool:
    """Whether the paint `earlier` is the designer's own sRGB version of the paint `wide_gamut`.

    Figma writes such a pair. Its version is truer to the brand than a clipped conversion.
    """
    first, second = parse_colour(earlier), parse_colour(wide_gamut)
    if first is None or second is None or first[3] != second[3]:
        return False
    return max(abs(a - b) for a, b in zip(first, second, strict=True)) < 0.25


def parse_colour(value: str) -> tuple[float, ...] | None:
    """Any CSS colour as sRGB red, green, blue and alpha in 0-1. None if `value` isn't one."""
    parsed = color4.parse_color(value)
    if isinstance(parsed, color4.Color) and parsed.space == "srgb":
        parts = [*parsed.coordinates, parsed.alpha]
    elif "(" in value:
        try:
            colour = _colour_object(value).convert("srgb")
        except (ValueError, OverflowError):
            return None
        parts = [*colour.coords(nans=False), colour.alpha(nans=False)]
    else:
        return None
    return tuple(min(1.0, max(0.0, part or 0.0)) for part in parts)


def _colour_object(value: str) -> Any:
    from coloraide import Color  # Slow to import, and few files need it.

    (token,) = words(value)
    name = token.lower_name if token.type == "function" else ""
    if name == "light-dark":
        return _colour_object(split_commas(token.arguments)[0])
    if name != "color-mix":
        return Color(value)
    method, *pair = split_commas(token.arguments)
    _, space, *hue = method.lower().split()
    colours, shares = [], []
    for part in pair:
        tokens = words(part)
        percentages = [token.value for token in tokens if token.type == "percentage"]
        (colour,) = (token.serialize() for token in tokens if token.type != "percentage")
        colours.append(_colour_object(colour))
        shares.append(percentages[0] if percentages else None)
    first, second = shares
    if first is None:
        first = 50 if second is None else 100 - second
    if second is None:
        second = 100 - first
    if first + second <= 0:
        raise ValueError(value)
    share = second / (first + second)
    mixed = colours[0].mix(colours[1], share, space=space, hue=hue[0] if hue else "shorter")
    return mixed.set("alpha", mixed.alpha() * min(1, (first + second) / 100))


def plain_transform(value: str) -> str:
    """A CSS `transform` in the syntax of SVG's attribute, which has no units."""
    value = re.sub(r"(?<=\d)(px|deg)\b", "", value)
    value = re.sub(r"([-\d.]+)turn\b", lambda match: str(360 * float(match[1])), value)
    for name, form in (("translate", "0"), ("scale", "1")):
        value = re.sub(rf"{name}X\(([^()]*)\)", rf"{name}(\1 {form})", value)
        value = re.sub(rf"{name}Y\(([^()]*)\)", rf"{name}({form} \1)", value)
    return value
