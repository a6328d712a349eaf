"""Ids, storage, queries, events and errors. Private: the public names are in `covey`."""
