from __future__ import annotations

from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import pytest

from covey.app import Range, SettingError
from covey.batch import sweep
from tests.internals import Settings, split_settings

if TYPE_CHECKING:
    from covey import World


class Weather(Enum):
    SUN = 1
    HEAVY_RAIN = "wet"


def setup(
    world: World,
    wolves: int = 1,
    rate: float = 1,
    idle: bool = False,
    name: str = "",
    weather: Weather = Weather.SUN,
    size: Literal["small", "large", 3] = "small",
    limit: int | None = None,
    note: str | None = None,
    *,
    level: Path | None = None,
    depth: Annotated[int, "metres"] = 0,
    by_default=0.5,
    anything=None,
    grid: list[int] | None = None,
): ...


@pytest.mark.parametrize(
    ("name", "text", "value"),
    [
        ("wolves", "-12", -12),
        ("wolves", "1_000", 1000),
        ("wolves", "1e6", 1_000_000),
        ("wolves", "12345678901234567891", 12345678901234567891),
        ("rate", "2", 2.0),
        ("idle", "True", True),
        ("idle", "off", False),
        ("name", "007", "007"),
        ("name", "none", "none"),
        ("weather", "heavy_rain", Weather.HEAVY_RAIN),
        ("weather", "1", Weather.SUN),
        ("size", "large", "large"),
        ("size", "3", 3),
        ("limit", "4", 4),
        ("limit", "None", None),
        ("note", "none", None),
        ("note", "hello", "hello"),
        ("level", "maps/één.toml", Path("maps/één.toml")),
        ("depth", "3", 3),
        ("by_default", "2", 2.0),
        ("anything", "2", 2),
        ("anything", "2.5", 2.5),
        ("anything", "false", False),
        ("anything", "word", "word"),
    ],
)
def test_a_value_takes_the_type_of_its_parameter(name, text, value):
    parsed = Settings(setup).parse({name: text})[name]
    assert (parsed, type(parsed)) == (value, type(value))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("wolves", "1.5", 'takes a whole number, not "1.5"'),
        ("wolves", "", "takes a whole number"),
        ("wolves", "inf", "takes a whole number"),
        ("wolves", "1e999999999", "takes a whole number"),
        ("rate", "nan", "takes a number"),
        ("idle", "maybe", "takes true or false"),
        ("weather", "snow", "takes one of SUN, HEAVY_RAIN"),
        ("size", "huge", "takes one of small, large, 3"),
        ("limit", "x", "takes none or a whole number"),
        ("grid", "1,2", "--set cannot make"),
        ("wolfs", "1", 'Did you mean "wolves"'),
        ("world", "1", 'no setting "world"'),
    ],
)
def test_a_bad_setting_is_named_with_what_would_do(name, text, message):
    with pytest.raises(SettingError) as caught:
        Settings(setup).parse({name: text})
    assert message in str(caught.value)
    assert name in str(caught.value)


def test_a_setting_without_a_default_is_required():
    with pytest.raises(SettingError, match="--set size=VALUE"):
        Settings(lambda world, size: None).parse({})


def test_open_keywords_take_any_name():
    assert Settings(lambda world, **settings: None).parse({"a": "1"}) == {"a": 1}


def test_only_the_first_equals_sign_splits_and_the_last_value_wins():
    assert split_settings(["a=1", "max-speed=x=y", "a="]) == {"a": "", "max_speed": "x=y"}
    with pytest.raises(SettingError, match="NAME=VALUE"):
        split_settings(["wolves"])


def bounded(
    world: World,
    density: Annotated[float, Range(0, 1)] = 0.5,
    cops: Annotated[int, Range(1, 9)] | None = None,
): ...


def test_a_range_includes_its_ends_and_an_optional_setting_may_be_none():
    settings = Settings(bounded)
    assert settings.parse({"density": "1", "cops": "1"}) == {"density": 1, "cops": 1}
    assert settings.parse({"density": "0", "cops": "none"}) == {"density": 0, "cops": None}
    with pytest.raises(SettingError, match='"cops" takes a number from 1 to 9, not 10'):
        settings.parse({"cops": "10"})


@pytest.mark.parametrize("value", [-0.1, 1.5, float("nan"), None, "half"])
def test_a_sweep_refuses_a_value_out_of_range_before_any_run(value, tmp_path):
    with pytest.raises(SettingError, match='"density" takes a number from 0 to 1, not'):
        sweep(bounded, {"density": [0.2, value]}, out=tmp_path / "runs.csv")
    assert not list(tmp_path.iterdir())


def test_a_default_out_of_range_and_a_backward_range_are_refused():
    def careless(world, share: Annotated[float, Range(0, 1)] = 50): ...

    with pytest.raises(SettingError, match="from 0 to 1, not 50"):
        Settings(careless).check({})
    with pytest.raises(SettingError, match="the lower first"):
        Range(1, 0)
