"""Sweeps: one program, run over a grid of settings and seeds, on this machine or on many."""

from covey.batch.sweeping import sweep

__all__ = ["sweep"]
