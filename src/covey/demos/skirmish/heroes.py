"""A hero is behaviours that never name each other: they share its properties."""

from dataclasses import dataclass

from covey import Behaviour, Die, Dying, Entity, Property, on
from covey.demos.skirmish.parts import (
    SIDES,
    Battle,
    Blue,
    Field,
    Missile,
    Order,
    Shot,
    Target,
    Weapon,
    Wounds,
)
from covey.kit import Moved, Position, Rotation, Sprite, Velocity

FULL_HEALTH = 2500.0
REST_SECONDS = 4.0
ROUT_SECONDS = 1e9


def health_of(hero: Entity) -> Property[float]:
    return hero.prop("health", FULL_HEALTH)


def position_of(hero: Entity) -> Property[tuple[float, float]]:
    return hero.prop("position", (0.0, 0.0))


@dataclass(frozen=True)
class Roar:
    """Emitted on a hero, to set off its shockwave."""


class Stride(Behaviour):
    """Writes `position`, from wherever the crowd's systems have moved the hero."""

    def on_start(self) -> None:
        self.on_update(0.0)

    def on_update(self, dt: float) -> None:
        pos = self.entity[Position]
        position_of(self.entity).value = (pos.x, pos.y)


class Vitality(Behaviour):
    """Takes the wounds that the crowd deals out of `health`, and dies when none is left."""

    def on_start(self) -> None:
        health_of(self.entity).value = FULL_HEALTH

    def on_update(self, dt: float) -> None:
        health, wounds = health_of(self.entity), self.entity[Wounds]
        health.value = max(health.value - wounds.points, 0.0)
        wounds.points = 0.0
        if health.value == 0:
            self.entity.die()


@dataclass
class Recovery(Behaviour):
    """Raises `health` once it has not dropped for a while."""

    rate: float
    last: float = FULL_HEALTH
    rested: float = 0.0

    def on_update(self, dt: float) -> None:
        health = health_of(self.entity)
        self.rested = 0.0 if health.value < self.last else self.rested + dt
        if self.rested > REST_SECONDS:
            health.value = min(health.value + self.rate * dt, FULL_HEALTH)
        self.last = health.value


@dataclass
class Shockwave(Behaviour):
    """On a `Roar`, hurts and throws back the foes around `position`."""

    radius: float
    damage: float
    reload: float
    wait: float = 0.0

    def on_update(self, dt: float) -> None:
        self.wait = max(self.wait - dt, 0.0)

    @on(Roar)
    def strike(self, event: Roar) -> None:
        if self.wait == 0:
            self.wait, hero = self.reload, self.entity
            shot = Shot(Missile.SHOCKWAVE, hero.id, 0, Blue in hero, self.damage, self.radius)
            hero.world.spawn(shot, Position(*position_of(hero).value), Velocity(), Moved())


class Temper(Behaviour):
    """Roars when `health` is down and a foe is at arm's length. The player's hero has a key."""

    def on_update(self, dt: float) -> None:
        hero = self.entity
        foe = hero.world.entity(hero[Target].foe)
        if foe is not None and health_of(hero).value < FULL_HEALTH:
            (x, y), there = position_of(hero).value, foe[Position]
            if (there.x - x) ** 2 + (there.y - y) ** 2 < hero[Weapon].reach ** 2:
                hero.emit(Roar())


@dataclass
class Banner(Behaviour):
    """On an entity of its own. It follows its hero, and when the hero dies the army breaks."""

    hero: Entity
    side: str
    fallen: bool = False

    def on_bind(self) -> None:
        if self.hero.alive:
            self.hero.on(Die, self.fall)

    def on_update(self, dt: float) -> None:
        if not self.fallen and self.hero.alive:
            pos = self.entity[Position]
            pos.x, pos.y = position_of(self.hero).value

    def fall(self, event: Die) -> None:
        world = self.entity.world
        self.fallen = True
        self.entity.add(Rotation(1.35))
        self.entity[Sprite].tint = (150, 150, 150)
        battle = world.resources[Battle]
        if battle.loser:
            return
        battle.loser = self.side
        home = 0.0 if self.side == "blue" else world.resources[Field].width
        army = world.query(Position, Order, Weapon).having(SIDES[self.side]).without(Dying)
        for pos, order, weapon in army:
            order.x, order.y = home, pos.y
            order.hurry = weapon.wait = ROUT_SECONDS
