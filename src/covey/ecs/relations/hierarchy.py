"""`ChildOf`, the relation behind `parent` and `children`."""

from covey.ecs.components.packed import packed
from covey.ecs.components.relation import relation


@relation(exclusive=True, acyclic=True, cascade=True)
@packed
class ChildOf:
    """Links a child to its parent. `entity.parent` and `entity.children` are its short forms."""
