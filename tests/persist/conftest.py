import pytest

from covey import World, checksum, load, restore, save, snapshot
from tests.persist import parts


@pytest.fixture
def path(tmp_path):
    return tmp_path / "game.save"


@pytest.fixture(params=["restore", "load", "restore elsewhere", "load elsewhere"])
def again(request, path):
    """Give `again(world, *types)`, which returns a world brought to the same state."""

    def bring(world, *types, fresh=World):
        before = checksum(world)
        target = fresh() if "elsewhere" in request.param else world
        if request.param.startswith("load"):
            save(world, path)
            load(target, path, types=[parts, *types])
        else:
            restore(target, snapshot(world))
        assert checksum(target) == before
        return target

    return bring
