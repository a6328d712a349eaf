"""The models in Mesa, with its cell spaces and its continuous space."""

import math
from statistics import fmean

import mesa
import numpy as np
from mesa.discrete_space import CellAgent, FixedAgent, Network, OrthogonalMooreGrid
from mesa.experimental.continuous_space import ContinuousSpace, ContinuousSpaceAgent

from benchmarks.agents.virus import OUTBREAK, RECOVERY, RESISTANCE, SPREAD, State

STEPS = ((-1, -1), (0, -1), (1, -1), (-1, 0), (1, 0), (-1, 1), (0, 1), (1, 1))


class Resident(CellAgent):
    def __init__(self, model, cell, group):
        super().__init__(model)
        self.cell, self.group, self.alike = cell, group, 0

    def settle(self, radius, wanted):
        neighbours = self.cell.get_neighborhood(radius).agents
        self.alike = sum(other.group == self.group for other in neighbours)
        if self.alike < wanted:
            self.cell = self.model.grid.select_random_empty_cell()


def schelling(seed, steps, side, agents, radius, wanted):
    model = mesa.Model(seed=seed)
    model.grid = OrthogonalMooreGrid((side, side), capacity=1, random=model.random)
    for number, cell in enumerate(model.random.sample(model.grid.all_cells.cells, agents)):
        Resident(model, cell, number % 2)
    for _ in range(steps):
        model.agents.shuffle_do("settle", radius, wanted)
    return {"alike": fmean(model.agents.get("alike"))}


class Bird(ContinuousSpaceAgent):
    def fly(self, sight, room=1.0, cohere=0.03, separate=0.015, match=0.05):
        others, distances = self.get_neighbors_in_radius(sight)
        self.seen, velocity = len(others), self.velocity
        if others:
            offsets = self.space.calculate_difference_vector(self.position, agents=others)
            pull = (cohere - separate * (distances < room)) @ offsets
            flow = np.array([other.velocity for other in others]).sum(axis=0)
            velocity = velocity + (pull + match * flow) / len(others)
        self.velocity = velocity / math.hypot(*velocity)
        self.position = self.position + self.velocity


def flocking(seed, steps, side, birds, sight):
    model = mesa.Model(seed=seed)
    space = ContinuousSpace([[0, side]] * 2, torus=True, random=model.random, n_agents=birds)
    for _ in range(birds):
        bird = Bird(space, model)
        bird.position, bird.velocity = model.rng.random(2) * side, model.rng.uniform(-1, 1, 2)
    for _ in range(steps):
        model.agents.shuffle_do("fly", sight)
    return {"seen": fmean(model.agents.get("seen"))}


class Animal(CellAgent):
    def __init__(self, model, cell, energy):
        super().__init__(model)
        self.cell, self.energy = cell, energy

    def live(self, births):
        (x, y), (dx, dy) = self.cell.coordinate, self.random.choice(STEPS)
        last = self.model.grid.width - 1
        self.cell = self.model.grid[min(max(x + dx, 0), last), min(max(y + dy, 0), last)]
        self.energy -= 1
        self.eat()
        if self.energy < self.least:
            self.remove()
        elif self.random.random() < births:
            self.energy /= 2
            type(self)(self.model, self.cell, self.energy)


class Sheep(Animal):
    meal, least = 5, 1

    def eat(self):
        if self.model.wait[self.cell.coordinate] <= 0:
            self.model.wait[self.cell.coordinate] = self.model.regrowth
            self.energy += self.meal


class Wolf(Animal):
    meal, least = 13, 0

    def eat(self):
        if flock := [other for other in self.cell.agents if isinstance(other, Sheep)]:
            self.random.choice(flock).remove()
            self.energy += self.meal


def wolves_and_sheep(seed, steps, side, sheep, wolves, regrowth, sheep_births, wolf_births):
    model = mesa.Model(seed=seed)
    model.grid, draw = OrthogonalMooreGrid((side, side), random=model.random), model.rng.integers
    model.wait = draw(2, size=(side, side)) * (1 + draw(regrowth, size=(side, side)))
    model.regrowth, herds = regrowth, model.agents_by_type
    for kind, count in (Sheep, sheep), (Wolf, wolves):
        for cell in model.random.choices(model.grid.all_cells.cells, k=count):
            kind(model, cell, model.random.randint(1, 2 * kind.meal))
    for _ in range(steps):
        herds[Sheep].shuffle_do("live", sheep_births)
        herds[Wolf].shuffle_do("live", wolf_births)
        model.wait -= 1
    return {"sheep": len(herds[Sheep]), "wolves": len(herds[Wolf])}


class Host(FixedAgent):
    def __init__(self, model, cell, state):
        super().__init__(model)
        self.cell, self.state = cell, state

    def infect(self):
        chance = self.random.random
        if self.state is State.INFECTED:
            for other in self.cell.neighborhood.agents:
                if other.state is State.SUSCEPTIBLE and chance() < SPREAD:
                    other.state = State.INFECTED
            if chance() < RECOVERY:
                self.state = State.RESISTANT if chance() < RESISTANCE else State.SUSCEPTIBLE


def virus(seed, steps, graph):
    model = mesa.Model(rng=seed)
    network = Network(graph, random=model.random)
    for cell in network.all_cells:
        Host(model, cell, State.INFECTED if cell.coordinate < OUTBREAK else State.SUSCEPTIBLE)
    for _ in range(steps):
        model.agents.shuffle_do("infect")
    return {"resistant": sum(host.state is State.RESISTANT for host in model.agents)}
