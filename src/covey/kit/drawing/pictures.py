"""The kit's own renderables."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self

from covey import Entity, World
from covey.kit.drawing.assets import Assets
from covey.kit.drawing.looks import ALIGNS, Colour, ImageLook, ShapeLook, TextLook, hashable
from covey.kit.drawing.renderable import (
    FONT,
    HEIGHT,
    IMAGE,
    NUMBER,
    OPACITY,
    POINT,
    Pose,
    Renderable,
    Rule,
    Stamp,
    no_such_field,
)
from covey.kit.drawing.surface_cache import SurfaceCache

if TYPE_CHECKING:
    from pygame import Surface

# `AnimationEnded`, which is timed from the state alone, whether or not anything is drawn.

ROUNDING = 1e-9  # seconds


@dataclass(frozen=True, slots=True)
class AnimationEnded:
    """Emitted on an entity when its sprite has played an animation that does not loop."""

    entity: Entity
    image: str


class Endings:
    """A transient resource: the sprites that may yet end, so that the others cost nothing."""

    def __init__(self, world: World, assets: Assets) -> None:
        self._world, self._assets = world, assets
        self._playing: dict[int, tuple[Sprite, Entity, float]] = {}

    def watch(self, sprite: Sprite) -> None:
        """Note a sprite that has just been started or loaded. An end that is past was told."""
        if self._assets._plays_once(sprite.image):
            self._playing[id(sprite)] = sprite, sprite.entity, self._world.time.elapsed

    def announce(self) -> None:
        ended = []
        for key, (sprite, entity, since) in list(self._playing.items()):
            if _shows(entity, sprite) and self._assets._plays_once(sprite.image):
                end = (sprite.started or 0.0) + self._assets._seconds(sprite.image) - ROUNDING
                if self._world.time.elapsed < end:
                    continue
                if since < end:
                    ended.append((entity, sprite.image))
            del self._playing[key]
        for entity, image in sorted(ended, key=lambda each: (each[0].id, each[1])):
            if entity.alive:
                entity.emit(AnimationEnded(entity, image))


def _shows(entity: Entity, sprite: Sprite) -> bool:
    return entity.alive and any(each is sprite for each in entity.all(type(sprite)))


# `Sprite`, `Text` and `Shape`: the renderables that are each one picture.


@dataclass(kw_only=True)
class Picture(Renderable):
    """The base of `Sprite`, `Shape` and `Text`."""

    _rules: ClassVar[dict[str, Rule]] = Renderable._rules | {"anchor": POINT, "opacity": OPACITY}
    _readers: ClassVar[dict[str, Callable[[Any], object]]] = Renderable._readers | {"anchor": tuple}

    anchor: tuple[float, float] = (0.5, 0.5)
    """The point of the picture that lies on the entity: (0, 0) is its top left."""
    opacity: float = 1.0
    """From 0, which is invisible, to 1."""

    if not TYPE_CHECKING:  # Type checkers find this mistake by themselves.

        def __new__(cls, *values: Any, **named: Any) -> Self:
            for name in named:
                if name not in cls.__dataclass_fields__ and cls.__module__ == __name__:
                    raise no_such_field(cls, name)
            return object.__new__(cls)

    def _check_attribute(self, name: str) -> None:
        # A subclass of the user's may have attributes of its own.
        if not name.startswith("_") and type(self).__module__ == __name__:
            raise no_such_field(type(self), name)

    def draw(self, canvas: Surface, pose: Pose) -> None:
        """Draw the picture. An override that calls this works, but is not batched."""
        world = self.entity.world
        fade = pose.dying if self.death is not None and self.death.fade else 0.0
        world.resources[SurfaceCache].draw(canvas, self._shown(), pose, world.time.elapsed, fade)

    @abstractmethod
    def _living(self) -> Stamp: ...

    def _shown(self) -> Stamp:
        stamp = self._living()
        last = super()._stamp()
        if last is None:
            return stamp
        look = last.look
        if isinstance(look, ImageLook) and isinstance(stamp.look, ImageLook):
            look = look._replace(tint=stamp.look.tint)
        return stamp._replace(look=look, started=last.started, seconds=last.seconds)

    def _stamp(self) -> Stamp | None:
        return self._shown() if type(self).draw is Picture.draw else None


@dataclass
class Sprite(Picture):
    """A named image or animation. Setting `image` to another name plays that from its start.

    `flip` mirrors it left to right, and `tint` multiplies its colours.
    """

    _rules: ClassVar[dict[str, Rule]] = Picture._rules | {"image": IMAGE}
    _readers: ClassVar[dict[str, Callable[[Any], object]]] = Picture._readers | {"tint": hashable}

    image: str
    flip: bool = False
    tint: Colour | None = None
    # The `world.time.elapsed` at which the animation began: by default, when it was added.
    started: float | None = field(default=None, init=False, repr=False)

    def __setattr__(self, name: str, value: object) -> None:
        before = getattr(self, "image", None) if name == "image" else None
        Renderable.__setattr__(self, name, value)
        if before is not None and before != self.image:
            self._restart()
        elif name == "started" and value is not None:
            self._await_end()

    def on_start(self) -> None:
        if self.started is None:
            self._restart()

    def on_bind(self) -> None:
        self._await_end()

    def _await_end(self) -> None:
        try:
            endings = self.entity.world.resources.get(Endings)
        except RuntimeError:  # On no entity yet.
            return
        if endings is not None:
            endings.watch(self)

    def _restart(self) -> None:
        try:
            self.started = self.entity.world.time.elapsed
        except RuntimeError:  # On no entity yet.
            return

    def _living(self) -> Stamp:
        look = ImageLook(self.image, None if self.tint is None else hashable(self.tint))
        return Stamp(look, self.anchor, self.opacity, self.flip, self.started or 0.0)


@dataclass
class Text(Picture):
    """Words, in one or more lines. `font` is a file; with none, pygame's own font is used.

    `align` lines up the lines with each other, and `anchor` places them all.
    """

    _rules: ClassVar[dict[str, Rule]] = Picture._rules | {
        "size": NUMBER,
        "font": FONT,
        "align": Rule('"left", "centre" or "right"', (), ALIGNS.__contains__),
    }
    _readers: ClassVar[dict[str, Callable[[Any], object]]] = Picture._readers | {
        "text": str,
        "colour": hashable,
    }

    text: str
    size: int = 24
    colour: Colour = "white"
    font: str = ""
    align: Literal["left", "centre", "right"] = field(default="left", kw_only=True)

    def _living(self) -> Stamp:
        colour = hashable(self.colour)
        look = TextLook(str(self.text), self.font, round(self.size), colour, self.align)
        return Stamp(look, self.anchor, self.opacity)


@dataclass
class Shape(Picture):
    """A box or a circle, `width` across. With an `outline`, only a line that thick is drawn.

    `height` is by default the same as `width`. `corner` rounds a box.
    """

    _rules: ClassVar[dict[str, Rule]] = Picture._rules | {
        "width": NUMBER,
        "height": HEIGHT,
        "outline": NUMBER,
        "corner": NUMBER,
    }
    _readers: ClassVar[dict[str, Callable[[Any], object]]] = Picture._readers | {"colour": hashable}

    width: float
    height: float | None = None
    colour: Colour = "white"
    kind: Literal["box", "circle"] = "box"
    outline: float = 0.0
    corner: float = 0.0

    def _living(self) -> Stamp:
        height = self.width if self.height is None else self.height
        colour = hashable(self.colour)
        look = ShapeLook(self.kind, self.width, height, colour, self.outline, self.corner)
        return Stamp(look, self.anchor, self.opacity)
