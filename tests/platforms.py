"""Marks for tests that hold on one platform only."""

import sys

import pytest

needs_linux_bits = pytest.mark.skipif(
    sys.platform != "linux", reason="The file was made with the last bits of Linux's math.sin."
)
needs_posix = pytest.mark.skipif(
    sys.platform == "win32",
    reason="Needs the fork, signals or links of POSIX.",
)
