"""The player's animations, drawn as a jointed figure that faces right. This imports pygame."""

import math
from collections.abc import Callable
from functools import partial

import pygame
from pygame import Surface, Vector2

from covey.kit import Assets

SIZE, FINE = (84, 116), 4
SKIN, FAR_SKIN, HAIR = "#b9784c", "#8d5836", "#1d1420"
VEST, SHORTS, FAR_SHORTS, TRIM = "#2fd3c6", "#1f9fb0", "#17788c", "#f4f1ea"
SHOE, FAR_SHOE = "#ff5d73", "#c2435a"

Joints = tuple[float, float]
"""A limb's upper and lower angles, in degrees forward from straight down."""


def add_figure(assets: Assets) -> None:
    def add(name: str, pose: Callable[[float], Surface], frames: int, fps: float) -> None:
        assets.add(name, lambda: [pose(math.tau * n / frames) for n in range(frames)], fps=fps)

    add("stand", partial(_standing, False), 8, 8)
    add("stand dribbling", partial(_standing, True), 8, 20)
    add("run", partial(_running, False), 12, 30)
    add("run dribbling", partial(_running, True), 12, 30)
    assets.add("leap", lambda: _figure(0, 4, (62, -25), (-12, -55), (55, 115), (-45, 10)))
    assets.add("aim", lambda: _figure(1, -2, (22, -14), (-4, -22), (125, 195), (150, 185)))


def _patting(phase: float) -> Joints:
    return 42 + 10 * math.cos(phase), 80 + 28 * math.cos(phase)


def _standing(dribbling: bool, phase: float) -> Surface:
    near = _patting(phase) if dribbling else (8 + 3 * math.sin(phase), 30)
    return _figure(1.5 + math.sin(phase), 4, (20, -4), (-6, -18), near, (-16, 12))


def _running(dribbling: bool, phase: float) -> Surface:
    def leg(at: float) -> Joints:
        thigh = 14 + 42 * math.sin(at)
        return thigh, thigh - 45 - 38 * math.cos(at)

    swing = 50 * math.sin(phase)
    near = _patting(phase) if dribbling else (-swing, 80 - swing)
    dip = 3 + 2 * math.cos(2 * phase)
    return _figure(dip, 12, leg(phase), leg(phase + math.pi), near, (swing, 80 + swing))


def _figure(
    dip: float, lean: float, leg: Joints, far_leg: Joints, arm: Joints, far_arm: Joints
) -> Surface:
    surface = Surface((SIZE[0] * FINE, SIZE[1] * FINE), pygame.SRCALPHA)
    surface.fill((40, 30, 60, 0))

    def reach(start: Vector2, degrees: float, length: float) -> Vector2:
        return start + Vector2(0, length).rotate(-degrees)

    def stroke(start: Vector2, end: Vector2, radius: float, colour: str) -> None:
        for step in range(17):
            pygame.draw.circle(surface, colour, start.lerp(end, step / 16) * FINE, radius * FINE)

    def draw_leg(joints: Joints, skin: str, shorts: str, shoe: str) -> None:
        knee = reach(hip, joints[0], 18)
        foot = reach(knee, joints[1], 18)
        stroke(hip, knee, 4.6, skin)
        stroke(knee, foot, 3.8, skin)
        stroke(knee.lerp(foot, 0.7), foot, 4, TRIM)
        stroke(foot, reach(foot, joints[1] + 95, 7), 4.4, shoe)
        stroke(hip, hip.lerp(knee, 0.6), 7.2, shorts)

    def draw_arm(joints: Joints, skin: str) -> None:
        elbow = reach(shoulder, joints[0], 14)
        hand = reach(elbow, joints[1], 14)
        stroke(shoulder, elbow, 3.8, skin)
        stroke(elbow, hand, 3.4, skin)
        stroke(elbow.lerp(hand, 0.6), elbow.lerp(hand, 0.65), 3.7, TRIM)
        stroke(hand, hand, 4, skin)

    hip = Vector2(SIZE[0] / 2 - 2, SIZE[1] - 44 + dip)
    shoulder = reach(hip, 180 - lean, 24)
    head = reach(shoulder, 180 - lean, 17)
    draw_arm(far_arm, FAR_SKIN)
    draw_leg(far_leg, FAR_SKIN, FAR_SHORTS, FAR_SHOE)
    draw_leg(leg, SKIN, SHORTS, SHOE)
    stroke(shoulder, head, 4, FAR_SKIN)
    stroke(hip.lerp(shoulder, 0.25), hip.lerp(shoulder, 0.9), 9.2, VEST)
    stroke(head + Vector2(-3, -5), head + Vector2(0, -6), 11, HAIR)
    stroke(head + Vector2(2, 1), head + Vector2(2, 2), 9, SKIN)
    stroke(head + Vector2(-9, -2), head + Vector2(9, -5), 2.2, SHOE)
    stroke(head + Vector2(7, 0.5), head + Vector2(7, 1.5), 1.3, HAIR)
    draw_arm(arm, SKIN)
    return pygame.transform.smoothscale(surface, SIZE)
