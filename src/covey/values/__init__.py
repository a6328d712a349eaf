"""Reading any Python class or value: its annotations, its fields, and how to copy it."""
