"""Components, storage, entities, queries and events. The public names are in `covey`."""
