"""The half of the compiler that extends Numba. It is imported only when the cache has no answer."""
