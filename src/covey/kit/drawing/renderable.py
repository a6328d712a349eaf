"""`Renderable`, and the checks on its fields."""

from __future__ import annotations

import dataclasses
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Real
from types import NoneType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from covey import Behaviour, Transient
from covey.errors import CoveyTypeError, CoveyValueError, NoSuchFieldError, suggest
from covey.kit.camera import is_point
from covey.kit.drawing.looks import ImageLook, Look

if TYPE_CHECKING:
    from pygame import Surface

# What a renderable's fields take. A mistake raises at its own line, not in a later frame.


class Rule(NamedTuple):
    wanted: str
    plain: tuple[type, ...]
    """The classes that need no further look."""
    fits: Callable[[Any], bool] = lambda value: False
    way_out: str = ""

    def admit(self, owner: Any, name: str, value: object) -> object:
        """Return the value to store, or raise."""
        if isinstance(value, self.plain) or self.fits(value):
            return os.fspath(value) if isinstance(value, os.PathLike) else value
        cls = type(owner)
        way_out = self.way_out
        if not way_out and name in (order := _positional(cls)):
            way_out = f" The order is {cls.__name__}({', '.join(order)})."
        raise CoveyTypeError(f"{cls.__name__}.{name} is {self.wanted}, not {value!r}.{way_out}")


def _is_number(value: object) -> bool:
    return isinstance(value, Real)


def _is_path(value: object) -> bool:
    return isinstance(value, os.PathLike)


NUMBER = Rule("a number", (float, int), _is_number)
HEIGHT = Rule("a number or None", (float, int, NoneType), _is_number)
POINT = Rule("two numbers, (x, y)", (), is_point)
# A float may overshoot in a fade, but a whole number above 1 is one of pygame's alphas.
OPACITY = Rule("from 0 to 1", (float,), lambda it: _is_number(it) and it <= 1)
IMAGE = Rule(
    "given by its name, so that it can be saved",
    (str,),
    _is_path,
    ' Write assets.add("name", surface), then Sprite("name").',
)
FONT = Rule(
    "a font file's name, so that it can be saved",
    (str, NoneType),
    _is_path,
    ' Write Text("Hello", size=24, font="font.ttf").',
)

_ELSEWHERE = {
    **dict.fromkeys(("x", "y", "pos", "position", "rect", "center"), "Give the entity a Position."),
    **dict.fromkeys(("angle", "rotation"), "Give the entity a Rotation."),
    "scale": "Give the entity a Scale.",
    "alpha": "Use opacity, from 0 to 1.",
    "radius": 'A circle is Shape(2 * radius, kind="circle").',
}
"""Where the kit keeps what a pygame sprite has as attributes."""


def no_such_field(cls: Any, name: str) -> NoSuchFieldError:
    fields = [field.name for field in dataclasses.fields(cls) if field.repr]
    if name in _ELSEWHERE:
        hint = f" {_ELSEWHERE[name]}"
    elif name in ("color", "colour") and "tint" in fields:
        hint = ' Did you mean "tint"?'
    else:
        hint = suggest(name, fields) or f" It has {', '.join(fields)}."
    return NoSuchFieldError(f'{cls.__name__} has no field "{name}".{hint}')


def _positional(cls: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(cls) if field.init and not field.kw_only]


# `Renderable`: the base class of everything that the kit draws.


class Pose(NamedTuple):
    """Where to draw, on the canvas: interpolation, `offset` and the camera are applied already."""

    x: float
    y: float
    angle: float = 0.0
    """Radians, clockwise."""
    scale_x: float = 1.0
    scale_y: float = 1.0
    dying: float = 0.0
    """How much of the death animation has played, from 0 to 1."""


@dataclass(frozen=True)
class Death:
    """A death animation: for `seconds`, the renderable fades and grows to `grow` times its size.

    With an `image`, that is shown in its place, the frames spread over the whole time.
    """

    seconds: float = 0.5
    image: str = ""
    fade: bool = True
    grow: float = 1.0

    def __post_init__(self) -> None:
        if not isinstance(self.seconds, int | float) or not 0 < self.seconds < math.inf:
            raise CoveyValueError(f"A Death lasts more than 0 seconds, not {self.seconds!r}.")


_IMMUTABLE = (tuple, str, NoneType, int, float)


class Stamp(NamedTuple):
    """A renderable that is one picture, as data: such are drawn in batches, with no call each."""

    look: Look
    anchor: tuple[float, float] = (0.5, 0.5)
    opacity: float = 1.0
    flip: bool = False
    started: float = 0.0
    """When the first frame began."""
    seconds: float = 0.0
    """If not 0, the frames play once in this time."""


@dataclass(kw_only=True)
class Renderable(Behaviour, ABC):
    """Something drawn at its entity's `Position`, `Rotation` and `Scale`. Subclass it, with `draw`.

    Lower layers are drawn first. `offset` is from the entity, and turns and scales with it.
    `upright` ignores the entity's rotation and mirroring, and `screen` the camera; that also puts
    it over the rest of its layer. With a `death`, it stays on a dying entity until that has played;
    without, it goes at once.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "layer": NUMBER,
        "offset": POINT,
        "death": Rule("None or a Death, such as Death(0.5)", (NoneType, Death)),
    }

    _readers: ClassVar[dict[str, Callable[[Any], object]]] = {"offset": tuple}
    """The fields that may hold what changes in place, as a `Vector2` does, and what reads each."""

    _edits: Transient[set[int] | None] = field(default=None, init=False, repr=False, compare=False)
    """Where the render system wants to be told of a write, once it has drawn this."""

    layer: float = 0
    offset: tuple[float, float] = (0.0, 0.0)
    visible: bool = True
    upright: bool = False
    screen: bool = False
    death: Death | None = None
    # The `world.time.elapsed` at which the death animation began.
    died: float | None = field(default=None, init=False, repr=False)

    def __setattr__(self, name: str, value: object) -> None:
        rule = self._rules.get(name)
        if rule is None:
            if name not in self.__dataclass_fields__:
                self._check_attribute(name)
        elif type(value) not in rule.plain:
            value = rule.admit(self, name, value)
        object.__setattr__(self, name, value)
        if self._edits is not None:
            self._edits.add(id(self))

    def _check_attribute(self, name: str) -> None:
        """Raise if this name, which is no field, may not be set."""

    @abstractmethod
    def draw(self, canvas: Surface, pose: Pose) -> None:
        """Draw on the canvas, and change nothing else."""

    def _stamp(self) -> Stamp | None:
        """Return the picture that stands in for `draw`, if there is one."""
        if self.died is None or self.death is None or not self.death.image:
            return None
        return Stamp(ImageLook(self.death.image), started=self.died, seconds=self.death.seconds)


def stamp_of(renderable: Renderable) -> Stamp | None:
    return renderable._stamp()


def mutable_values(renderable: Renderable) -> list[tuple[Any, Callable[[Any], object]]]:
    """Return each value that could change with no write to its field, and what reads it."""
    return [
        (value, read)
        for name, read in renderable._readers.items()
        if not isinstance(value := getattr(renderable, name, None), _IMMUTABLE)
    ]


def report_edits(renderable: Renderable, edits: set[int] | None) -> None:
    """Have each later write to a renderable put its `id` into `edits`."""
    object.__setattr__(renderable, "_edits", edits)
