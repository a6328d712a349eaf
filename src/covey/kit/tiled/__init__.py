"""Tiled's files, as data that belongs to no world.

`reading` turns `documents` and their `cells` into the `model`, `images` cuts out its tiles, and
`files` keeps each map once. pytiled-parser and pygame are imported only when they are needed.
"""
