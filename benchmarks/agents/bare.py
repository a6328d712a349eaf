"""The three models on bare arrays, each a single Numba function from set-up to the last step."""

import math

import numba
import numpy as np

STEPS = np.array([(-1, -1), (0, -1), (1, -1), (-1, 0), (1, 0), (-1, 1), (0, 1), (1, 1)])


def schelling(seed, steps, side, agents, radius, wanted):
    return {"alike": _schelling(seed, steps, side, agents, radius, wanted)}


def flocking(seed, steps, side, birds, sight):
    return {"seen": _flocking(seed, steps, float(side), birds, sight, 1.0, 0.03, 0.015, 0.05)}


def wolves_and_sheep(seed, steps, side, sheep, wolves, regrowth, sheep_births, wolf_births):
    left = _wolves(seed, steps, side, sheep, wolves, regrowth, sheep_births, wolf_births, 5, 13)
    return dict(zip(("sheep", "wolves"), left, strict=True))


@numba.njit(cache=True)
def _schelling(seed, steps, side, agents, radius, wanted):
    np.random.seed(seed)
    cells = np.random.permutation(side * side)[:agents]
    xs, ys, alike = cells // side, cells % side, np.zeros(agents, np.int64)
    grid = np.zeros((side, side), np.int8)  # The group in each cell, or 0.
    for agent in range(agents):
        grid[xs[agent], ys[agent]] = 1 + agent % 2
    order = np.arange(agents)
    for _ in range(steps):
        np.random.shuffle(order)
        for agent in order:
            x, y = xs[agent], ys[agent]
            group, count = grid[x, y], -1
            for i in range(max(x - radius, 0), min(x + radius + 1, side)):
                for j in range(max(y - radius, 0), min(y + radius + 1, side)):
                    count += grid[i, j] == group
            alike[agent] = count
            if count < wanted:
                i, j = x, y
                while grid[i, j]:
                    i, j = np.random.randint(side), np.random.randint(side)
                grid[x, y], grid[i, j], xs[agent], ys[agent] = 0, group, i, j
    return alike.mean()


@numba.njit(cache=True, error_model="numpy")
def _flocking(seed, steps, side, birds, sight, room, cohere, separate, match):
    np.random.seed(seed)
    pos, vel = np.random.random((birds, 2)) * side, np.random.random((birds, 2)) * 2 - 1
    across = int(side / sight)  # Cells as wide as the sight, each with a linked list.
    scale, half = across / side, side / 2
    heads, following = np.full((across, across), -1), np.empty(birds, np.int64)
    for bird in range(birds):
        cell = int(pos[bird, 0] * scale) % across, int(pos[bird, 1] * scale) % across
        following[bird], heads[cell] = heads[cell], bird
    order, seen = np.arange(birds), np.zeros(birds, np.int64)
    for _ in range(steps):
        np.random.shuffle(order)
        for bird in order:
            px, py = pos[bird, 0], pos[bird, 1]
            column, row = int(px * scale) % across, int(py * scale) % across
            count, x, y = 0, 0.0, 0.0
            for i in range(column - 1, column + 2):
                for j in range(row - 1, row + 2):
                    other = heads[i if i < across else 0, j if j < across else 0]
                    while other >= 0:
                        dx, dy = pos[other, 0] - px, pos[other, 1] - py
                        dx = dx - side if dx > half else dx + side if dx < -half else dx
                        dy = dy - side if dy > half else dy + side if dy < -half else dy
                        squared = dx * dx + dy * dy
                        if squared <= sight * sight and other != bird:
                            pull = cohere - (separate if squared < room * room else 0.0)
                            x += pull * dx + match * vel[other, 0]
                            y += pull * dy + match * vel[other, 1]
                            count += 1
                        other = following[other]
            x, y = vel[bird, 0] + x / max(count, 1), vel[bird, 1] + y / max(count, 1)
            speed = math.sqrt(x * x + y * y)
            vel[bird, 0], vel[bird, 1], seen[bird] = x / speed, y / speed, count
            pos[bird, 0], pos[bird, 1] = (px + x / speed) % side, (py + y / speed) % side
            cell = int(pos[bird, 0] * scale) % across, int(pos[bird, 1] * scale) % across
            if cell != (column, row):
                before = heads[column, row]
                if before == bird:
                    heads[column, row] = following[bird]
                else:
                    while following[before] != bird:
                        before = following[before]
                    following[before] = following[bird]
                following[bird], heads[cell] = heads[cell], bird
    return seen.mean()


@numba.njit(cache=True)
def _herd(side, count, meal):
    """Each animal's x, y and energy."""
    herd = np.empty((count, 3))
    for animal in range(count):
        herd[animal, 0], herd[animal, 1] = np.random.randint(side), np.random.randint(side)
        herd[animal, 2] = np.random.randint(1, 2 * meal + 1)
    return herd


@numba.njit(inline="always")
def _step(herd, animal, side):
    way = np.random.randint(8)
    x = min(max(int(herd[animal, 0]) + STEPS[way, 0], 0), side - 1)
    y = min(max(int(herd[animal, 1]) + STEPS[way, 1], 0), side - 1)
    return x, y, herd[animal, 2] - 1


@numba.njit(inline="always")
def _survive(herd, count, x, y, energy, births):
    """Put an animal in the next step's herd, with its young if it has one; return the count."""
    copies = 2 if np.random.random() < births else 1
    for at in range(count, count + copies):
        herd[at, 0], herd[at, 1], herd[at, 2] = x, y, energy / copies
    return count + copies


@numba.njit(cache=True)
def _wolves(seed, steps, side, sheep, wolves, regrowth, sheep_births, wolf_births, grass, mutton):
    np.random.seed(seed)
    wait = np.random.randint(0, 2, (side, side)) * np.random.randint(1, regrowth + 1, (side, side))
    flock, pack = _herd(side, sheep, grass), _herd(side, wolves, mutton)
    heads = np.empty((side, side), np.int32)
    for _ in range(steps):
        after, count = np.empty((2 * len(flock), 3)), 0
        for animal in np.random.permutation(len(flock)):
            x, y, energy = _step(flock, animal, side)
            if energy == -math.inf:  # Eaten in the last step.
                continue
            if wait[x, y] <= 0:
                wait[x, y], energy = regrowth, energy + grass
            if energy >= 1:
                count = _survive(after, count, x, y, energy, sheep_births)
        flock, sheep = after[:count], count

        heads[:] = -1
        following = np.empty(sheep, np.int32)
        for animal in range(sheep):
            x, y = int(flock[animal, 0]), int(flock[animal, 1])
            following[animal], heads[x, y] = heads[x, y], animal
        after, count = np.empty((2 * len(pack), 3)), 0
        for animal in np.random.permutation(len(pack)):
            x, y, energy = _step(pack, animal, side)
            prey = heads[x, y]
            if prey >= 0:
                heads[x, y], flock[prey, 2] = following[prey], -math.inf
                energy, sheep = energy + mutton, sheep - 1
            if energy >= 0:
                count = _survive(after, count, x, y, energy, wolf_births)
        pack = after[:count]
        wait -= 1
    return sheep, len(pack)
