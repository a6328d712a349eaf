"""Experiments: a world's reports over time, and sweeps over a grid of settings and seeds."""

from covey.batch.collecting import collect
from covey.batch.sweeping import sweep

__all__ = ["collect", "sweep"]
