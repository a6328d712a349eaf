"""Random numbers and the arithmetic under them, with the same bits on every platform."""
