import json

import pytest

from covey import scenes
from tests.scenes import classes


@pytest.fixture
def read(tmp_path):
    """Read TOML text, or a dict written out as JSON."""

    def read(content, *types):
        is_toml = isinstance(content, str)
        path = tmp_path / ("level.toml" if is_toml else "level.json")
        path.write_text(content if is_toml else json.dumps(content), encoding="utf-8")
        return scenes.read(path, types=[classes, *types])

    return read
