"""Drawing: renderables, the named images and fonts they use, and the one system that draws them.

`renderable` and `pictures` hold the components. A frame goes from `draw_list` (what there is, in
order) through `placing` to `painter`, which takes each one's surface from `surface_cache`.

A `packed_sprite` goes another way: `instances` lists those in view, and `crowd` has `software` or
`opengl` draw them from the `atlas`. Nothing imports pygame until a frame is drawn.
"""
