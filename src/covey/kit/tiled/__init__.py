"""Tiled's files, as data that belongs to no world.

`reading` turns `documents` into the `model`, and `files` keeps each map once, with the images of
its tiles. pytiled-parser and pygame are imported only when they are needed.
"""
