"""`add_drawing` and `draw`, and the timing of death animations, which needs no canvas."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from covey import Die, Dying, Entity, Res, World
from covey.app.window import PixelArt
from covey.errors import CoveyTypeError
from covey.kit.camera import Camera, CameraRig, aim_camera, camera_of, drawn_at
from covey.kit.drawing.assets import Assets
from covey.kit.drawing.packed_sprite import animate
from covey.kit.drawing.painter import Painter
from covey.kit.drawing.pictures import ROUNDING, Endings, Sprite
from covey.kit.drawing.renderable import Death, Renderable
from covey.kit.drawing.surface_cache import SurfaceCache
from covey.kit.tiled.files import map_files

if TYPE_CHECKING:
    from pygame import Surface

MISPLACED: dict[type, str] = {
    Death: "Give it to a renderable, as in Sprite(image, death=Death(0.5))",
    Camera: "Write world.resources.add(Camera(...))",
    CameraRig: "Write world.resources.add(CameraRig(...))",
}


@runtime_checkable
class PygameSurface(Protocol):
    """Finds the canvas, without importing pygame to name its class."""

    def blits(self, blits: Any, /) -> None: ...


def add_drawing(
    world: World,
    folder: str | os.PathLike[str] = ".",
    smooth: bool = True,
    sort_by_y: Iterable[float] = (),
) -> Assets:
    """Draw renderables and packed sprites in the render system "kit.draw". Return the `Assets`.

    Image and font files are looked for in `folder`. `smooth=False` keeps pixel art sharp when it
    is scaled or turned. In the layers listed in `sort_by_y`, what is lower on the canvas is drawn
    in front. A second call only returns the same `Assets`.

    Each picture is painted once for each size, angle and opacity, and up to 128 MB of the results
    are kept. For that, sizes are rounded up to whole pixels, angles to about a pixel at the
    picture's edge, and opacity to 32 levels.
    """
    if "kit.draw" in world.timings():
        return world.resources[Assets]
    layers = _layers("sort_by_y", sort_by_y)
    assets = world.resources.add(Assets(folder, smooth), transient=True)
    assets._maps = map_files(world)
    assets._maps.folder = assets._folder
    endings = world.resources.add(Endings(world, assets), transient=True)
    if not smooth:
        world.resources.add(PixelArt(), transient=True)
    cache = world.resources.add(SurfaceCache(assets), transient=True)
    if Camera not in world.resources:
        world.resources.add(Camera())
    painter = world.resources.add(Painter(world, cache, layers), transient=True)

    def render(canvas: Res[PygameSurface]) -> None:
        painter.paint(canvas, camera_of(world))  # type: ignore[arg-type]

    def await_ends(image: str) -> None:
        for entity in world.query(Entity).having(Sprite):
            for sprite in entity.all(Sprite):
                if sprite.image == image:
                    endings.watch(sprite)

    assets._named_once = await_ends
    for cls in MISPLACED:
        world.query(cls).on_enter(_refuse)
    world.on(Die, _begin_deaths)
    world.add_system(_end_deaths, name="kit.end_deaths")
    world.add_system(endings.announce, name="kit.end_animations")
    world.add_system(animate, name="kit.animate")
    world.add_system(aim_camera, name="kit.aim_camera")
    world.add_system(render, "render", name="kit.draw")
    return assets


def draw(
    world: World,
    surface: Surface,
    camera: Camera | None = None,
    layers: Iterable[float] | None = None,
) -> None:
    """Draw a view of the world on any surface, as for a minimap or a split screen.

    `camera` is by default the world's; another is at once on what it follows. `layers` lists the
    only layers to draw. The surface is not cleared, and no render system is run.
    """
    if not isinstance(surface, PygameSurface):
        raise CoveyTypeError(f"kit.draw() draws on a pygame Surface, not {surface!r}.")
    if not isinstance(camera, Camera | None):
        raise CoveyTypeError(f"kit.draw() takes a Camera or None as its camera, not {camera!r}.")
    if camera is None or camera is camera_of(world):
        camera = camera_of(world)
    elif camera.follow is not None and (target := drawn_at(camera.follow)):
        camera = replace(camera, x=target[0], y=target[1])
    wanted = None if layers is None else _layers("layers", layers)
    world.resources[Painter].paint(surface, camera, wanted)


def _layers(parameter: str, given: Iterable[float]) -> list[float]:
    layers: list[Any] = list(given) if isinstance(given, Iterable) else [None]
    if not all(isinstance(layer, Real) for layer in layers):
        raise CoveyTypeError(f"{parameter} lists layers, such as [0], not {given!r}.")
    return layers


def _refuse(value: object) -> None:
    way_out = next(text for cls, text in MISPLACED.items() if isinstance(value, cls))
    raise CoveyTypeError(f"A {type(value).__name__} does nothing as a component. {way_out}.")


def _begin_deaths(event: Die) -> None:
    entity = event.entity
    for renderable in entity.all(Renderable) if entity.alive else ():
        if renderable.death is not None and entity.is_enabled(type(renderable)):
            renderable.died = entity.world.time.elapsed
            renderable.linger()


def _end_deaths(world: World) -> None:
    now = world.time.elapsed
    for entity in world.query(Entity).having(Dying):
        for renderable in entity.all(Renderable):
            death, died = renderable.death, renderable.died
            if death is None:
                if died is not None or not _has_life_of_its_own(renderable):
                    renderable.remove()
            elif died is None:  # It was added by a handler of Die, or later.
                renderable.died = now
            elif now - died >= death.seconds - ROUNDING:
                renderable.remove()


def _has_life_of_its_own(renderable: Renderable) -> bool:
    """Say whether it can be left to remove itself, as a behaviour that lingers does."""
    return type(renderable).on_update is not Renderable.on_update
