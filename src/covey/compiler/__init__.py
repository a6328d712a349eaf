"""Turns a per-entity function into one native loop, through Numba, and keeps the code on disk.

Importing this package does not import Numba: the first compile does.
"""

from covey.compiler.marker import Options, compiled, options_of

__all__ = ["Options", "compiled", "options_of"]
