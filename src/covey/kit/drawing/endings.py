"""`AnimationEnded`, which is timed from the state alone, whether or not anything is drawn."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from covey import Entity, World
from covey.kit.drawing.assets import Assets

ROUNDING = 1e-9  # seconds


@dataclass(frozen=True, slots=True)
class AnimationEnded:
    """Emitted on an entity when its sprite has played an animation that does not loop."""

    entity: Entity
    image: str


class Animated(Protocol):
    image: str
    started: float | None

    @property
    def entity(self) -> Entity: ...


class Endings:
    """A transient resource: the sprites that may yet end, so that the others cost nothing."""

    def __init__(self, world: World, assets: Assets) -> None:
        self._world, self._assets = world, assets
        self._playing: dict[int, tuple[Animated, Entity, float]] = {}

    def watch(self, sprite: Animated) -> None:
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


def _shows(entity: Entity, sprite: Animated) -> bool:
    return entity.alive and any(each is sprite for each in entity.all(type(sprite)))
