"""`Draws`: what the random key of a system's run is made of, for Python and machine code alike."""

from covey.host.structs import Struct
from covey.maths.rng import run_key


class Draws(Struct):
    key: int
    """The system's own."""
    runs: int
    """How many keys it has drawn."""

    def next_key(self) -> int:
        """Return this run's key. Call it once a run, and only if the system draws."""
        self.runs += 1
        return self.last_key()

    def last_key(self) -> int:
        return run_key(self.key, self.runs)
