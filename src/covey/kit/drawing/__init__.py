"""Drawing: renderables, the named images and fonts they use, and the one system that draws them.

`renderable` and `pictures` hold the components. A frame goes from `draw_list` (what there is, in
order) through `placing` (where) and `surface_cache` (the surfaces) to `painter`. Nothing imports
pygame until a frame is drawn.
"""
