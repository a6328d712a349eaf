"""`Renderable`: the base class of everything that the kit draws."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from types import NoneType
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from covey import Behaviour, Transient
from covey.core.errors import CoveyValueError
from covey.kit.drawing.looks import ImageLook, Look
from covey.kit.drawing.rules import NUMBER, POINT, Rule

if TYPE_CHECKING:
    from pygame import Surface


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
    `upright` ignores the entity's rotation and mirroring, and `screen` the camera. With a `death`,
    it stays on a dying entity until that has played; without, it goes at once.
    """

    _rules: ClassVar[dict[str, Rule]] = {
        "layer": NUMBER,
        "offset": POINT,
        "death": Rule("None or a Death, such as Death(0.5)", (NoneType, Death)),
    }

    _edits: Transient[set[int] | None] = field(default=None, init=False, repr=False, compare=False)
    """Where the render system wants to be told of a write, once it has drawn this."""

    layer: float = 0
    offset: tuple[float, float] = (0.0, 0.0)
    visible: bool = True
    upright: bool = False
    screen: bool = False
    death: Death | None = None
    died: float | None = field(default=None, init=False, repr=False)
    """The `world.time.elapsed` at which the death animation began."""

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


def report_edits(renderable: Renderable, edits: set[int] | None) -> None:
    """Have each later write to a renderable put its `id` into `edits`."""
    object.__setattr__(renderable, "_edits", edits)
