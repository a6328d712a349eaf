"""Drawing: renderables, the named images and fonts they use, and the one system that draws them.

`renderable` and `pictures` hold the components. A frame goes from `draw_list` (what there is, in
order) to `painter`, which places each and takes its surface from `surface_cache`. Nothing imports
pygame until a frame is drawn.
"""
