"""Side tables that tie entities to each other and to names.

A relation's links are rows of a `table.LinkTable`, which threads them through `lists.Lists` and
keeps their `values`. `linking` and `bulk_linking` change them, and `side_table` joins them to
despawns and snapshots.
"""
