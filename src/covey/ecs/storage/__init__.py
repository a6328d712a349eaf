"""The tables of one world, and the only code that writes them.

The layers above read through the methods of `tables.Tables` and through `census`, and write through
`changes`, `bulk` and `snapshot`. They add to it with a `views.View`, an `observers.Observer` or a
`side_tables.SideTable`. Only the inlined paths of `Entity` and `World` name the tables themselves.
"""
