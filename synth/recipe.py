"""Recipes: every setting of the generator, typed and checked. The defaults are `logos`."""

import tomllib
import unicodedata
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

import tomli_w
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationError

from decal.utils.errors import DecalError, check_choice, check_number, hint
from decal.utils.files import PathLike

FORMAT_VERSION = 2
_PRESET_FOLDER = Path(__file__).with_name("recipes")
PRESETS = ("logos", "signs", "text", "plain")
_Number = TypeVar("_Number", int, float)


def _within(low: float, high: float) -> BeforeValidator:
    def check(value: object) -> object:
        check_number("it", value, low, high, whole=isinstance(low, int))
        return value

    return BeforeValidator(check)


def _as_pair(value: object) -> object:
    if isinstance(value, int | float):
        return value, value
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise DecalError(f"it must be a number or [low, high], not {value!r}.")
    return value


def _ordered(pair: tuple[float, float]) -> tuple[float, float]:
    if pair[0] > pair[1]:
        raise DecalError(f"it must be [low, high], with the low value first, not {list(pair)}.")
    return pair


Span = Annotated[tuple[_Number, _Number], BeforeValidator(_as_pair), AfterValidator(_ordered)]
Fraction = Annotated[float, _within(0.0, 1.0)]
Degrees = Annotated[float, _within(0.0, 180.0)]
Count = Annotated[int, _within(0, 100)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Objects(Section):
    count: Span[Count] = (5, 10)
    empty: Fraction = 0.05
    size: Span[Annotated[float, _within(0.005, 1.0)]] = (0.06, 0.3)
    row: Span[Annotated[int, _within(1, 20)]] = (1, 1)
    placement: Literal["surface", "uniform"] = "surface"
    overlap: Fraction = 0.1
    cut_off: Fraction = 0.08
    occlusion: Fraction = 0.1
    min_visible: Fraction = 0.4
    min_contrast: Fraction = 0.1
    neighbours: Fraction = 0.12
    lookalikes: Fraction = 0.25
    covered: Fraction = 0.08
    distant: Fraction = 0.15


class Geometry(Section):
    rotation: Degrees = 30
    any_angle: Fraction = 0.2
    mirror: Fraction = 0.3
    lettering: Fraction = 0.25
    shear: Fraction = 0.25
    foreshortening: Annotated[float, _within(0.0, 0.8)] = 0.55
    perspective: Annotated[float, _within(0.0, 0.5)] = 0.3
    cylinder: Fraction = 0.2
    folds: Fraction = 0.25
    tilt: Fraction = 0.12
    glancing: Fraction = 0.08
    reversible: Fraction = 0.6


class Redraw(Section):
    stroke: Fraction = 0.6
    proportions: Fraction = 0.4
    shape: Fraction = 0.35
    parts: Fraction = 0.7
    hollow: Fraction = 0.05
    filled: Fraction = 0.03


class Materials(Section):
    """An object has one material at most. If the chances add up to over 1, they are shares."""

    chrome: Fraction = 0.12
    relief: Fraction = 0.03
    tone_on_tone: Fraction = 0.04
    neon: Fraction = 0.02
    screen: Fraction = 0.02
    embroidery: Fraction = 0.04
    woven: Fraction = 0.05
    stamped: Fraction = 0.04
    spread: Fraction = 0.04


class Colour(Section):
    recolour: Fraction = 0.6
    jitter: Fraction = 0.5
    shading: Fraction = 0.5


class Surface(Section):
    panel: Fraction = 0.65
    caption: Fraction = 0.3
    outline: Fraction = 0.15
    emboss: Fraction = 0.15
    shadow: Fraction = 0.15
    weight: Fraction = 0.3
    edges: Fraction = 0.4
    grille: Fraction = 0.04
    gloss: Fraction = 0.08
    border: Fraction = 0.12
    extrusion: Fraction = 0.06


class Decoys(Section):
    count: Span[Count] = (3, 7)
    scrambled: Fraction = 0.15
    rivals: Fraction = 0.3
    things: Fraction = 0.4


class Backgrounds(Section):
    procedural: Fraction = 0.06
    pages: Fraction = 0.08
    vary: bool = True


class Camera(Section):
    lens: Fraction = 0.1
    shadows: Fraction = 0.5
    glare: Fraction = 0.2
    exposure: Span[Annotated[float, _within(-5.0, 5.0)]] = (-1.0, 0.7)
    tone: Fraction = 0.7
    motion_blur: Fraction = 0.1
    defocus: Fraction = 0.25
    low_resolution: Fraction = 0.15
    noise: Fraction = 0.4
    jpeg: Fraction = 0.3
    monochrome: Fraction = 0.06


class ClassSettings(Section):
    """Values for one class, in place of the recipe's and of those chosen for its artwork."""

    rotation: Degrees | None = None
    any_angle: Fraction | None = None
    mirror: Fraction | None = None
    recolour: Fraction | None = None


class Recipe(Section):
    objects: Objects = Objects()
    geometry: Geometry = Geometry()
    redraw: Redraw = Redraw()
    colour: Colour = Colour()
    materials: Materials = Materials()
    surface: Surface = Surface()
    decoys: Decoys = Decoys()
    backgrounds: Backgrounds = Backgrounds()
    camera: Camera = Camera()
    classes: dict[str, ClassSettings] = {}

    def to_toml(self) -> str:
        """Every setting, so that the text means the same whatever the defaults become."""
        settings = self.model_dump(mode="json", exclude_none=True)
        return tomli_w.dumps({"format_version": FORMAT_VERSION, **settings})


_ADDED_IN_FORMAT_2 = {
    "objects": ["neighbours", "lookalikes", "covered", "distant"],
    "geometry": ["tilt", "glancing", "reversible"],
    "redraw": list(Redraw.model_fields),
    "materials": list(Materials.model_fields),
    "surface": ["grille", "gloss", "border", "extrusion"],
    "decoys": ["rivals", "things"],
    "camera": ["monochrome"],
}
"""Effects that a recipe in format 1 could not ask for, and so doesn't get."""

RecipeLike = Recipe | PathLike | dict[str, Any]


def load_recipe(source: RecipeLike = "logos") -> Recipe:
    """Read and check a recipe.

    Args:
        source: A preset's name, a TOML file or a dictionary of sections. In the last two, `base`
            names the preset to start from.

    Example:
        `load_recipe({"base": "signs", "camera": {"exposure": [-3, 0]}})`
    """
    if isinstance(source, Recipe):
        return source
    where = "Recipe" if isinstance(source, dict) else f"Recipe '{source}'"
    settings = dict(source) if isinstance(source, dict) else _read(source)
    version = settings.pop("format_version", FORMAT_VERSION)
    if version not in range(1, FORMAT_VERSION + 1):
        raise DecalError(f"{where} has format {version!r}; this Decal reads 1 to {FORMAT_VERSION}.")
    base = settings.pop("base", "logos")
    check_choice("base recipe", base, PRESETS)
    merged = _read(base)
    if version == 1:
        for section, keys in _ADDED_IN_FORMAT_2.items():
            merged.setdefault(section, {}).update(dict.fromkeys(keys, 0))
    for key, value in settings.items():
        merged[key] = {**merged.get(key, {}), **value} if isinstance(value, dict) else value
    for section, values in merged.items():
        _check_section(where, section, values)
    classes = merged.get("classes", {})
    merged["classes"] = {unicodedata.normalize("NFC", name): classes[name] for name in classes}
    return Recipe.model_validate(merged)


def _read(source: PathLike) -> dict[str, Any]:
    path = _PRESET_FOLDER / f"{source}.toml" if source in PRESETS else Path(source).expanduser()
    if not path.is_file():
        raise DecalError(f"Recipe '{source}' is no file and no preset. {hint(source, PRESETS)}")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise DecalError(f"Recipe '{source}' is not TOML in UTF-8: {error}.") from None


def _check_section(where: str, section: str, values: object) -> None:
    sections: dict[str, Any] = {name: f.annotation for name, f in Recipe.model_fields.items()}
    if section not in sections:
        homes = (
            n for n, model in sections.items() if section in getattr(model, "model_fields", ())
        )
        advice = next((f"It belongs under [{name}]." for name in homes), hint(section, sections))
        raise DecalError(f"{where}: unknown section '{section}'. {advice}")
    if section == "classes" and isinstance(values, dict):
        for name, settings in values.items():
            _check_table(where, f"classes.{name}", settings, ClassSettings)
    else:
        _check_table(where, section, values, sections[section])


def _check_table(where: str, table: str, values: object, model: type[Section]) -> None:
    if not isinstance(values, dict):
        raise DecalError(f"{where}: '{table}' must be a table of settings, not {values!r}.")
    for key, value in values.items():
        if key not in model.model_fields:
            advice = hint(key, model.model_fields)
            raise DecalError(f"{where}: unknown setting '{table}.{key}'. {advice}")
        try:
            model.model_validate({key: value})
        except DecalError as error:
            raise DecalError(f"{where}, {table}.{key}: {error}") from None
        except ValidationError:
            advice = hint(value, get_args(model.model_fields[key].annotation) or ("true", "false"))
            raise DecalError(f"{where}, {table}.{key}: {value!r} is not valid. {advice}") from None
