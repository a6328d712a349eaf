"""Input, on top of the events of `covey.app`: actions, providers, the cursor and selection."""
