"""Queries: what they ask for, their rows, their hooks and their arrays."""
