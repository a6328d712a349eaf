"""The half of each kind that needs Numba. Only `Binding.argument` imports these modules."""
