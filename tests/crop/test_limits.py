import pytest

from hortcast.config import config_from
from hortcast.crop.limits import PRESETS, WATCHED, limits_for, preset_of
from hortcast.errors import InputError
from hortcast.messages import Amount


@pytest.mark.parametrize(
    ("crop", "preset"),
    [
        ("Sweet Peppers", "pepper"),
        ("cherry-tomatoes", "tomato"),
        ("STRAWBERRIES", "strawberry"),
        ("peppermint", None),
        (None, None),
    ],
)
def test_a_crop_finds_its_preset_however_it_is_written(crop, preset):
    assert preset_of(crop) == preset


@pytest.mark.parametrize("crop", PRESETS)
def test_every_preset_adapts_the_general_limits(crop):
    limits, general = limits_for(crop, {}), limits_for(None, {})
    assert limits.keys() >= general.keys()
    assert limits != general


def test_a_grower_changes_drops_and_adds_limits():
    changes = {
        "botrytis": {"above": 88},
        "cold": {"enabled": False},
        "still_air": {"variable": "humidity_deficit", "below": 1.5, "hours": 1, "between": [20, 6]},
    }
    limits = limits_for("tomato", changes)
    assert str(limits["botrytis"]) == "more than 4 hours above 88 % humidity"
    assert (
        str(limits["still_air"]) == "more than 1 hour below 1.5 g/m³ humidity deficit between 20:00 and 06:00"
    )
    assert limits["still_air"].label == "Still air"
    assert str(limits["condensation"]) == "more than 1 hour within 1 °C of the dew point"
    assert "cold" not in limits
    assert limits_for("tomato", {})["botrytis"].above == 90


@pytest.mark.parametrize(
    ("risks", "key", "code", "values"),
    [
        ({"botritis": {"above": 88}}, (), "config.no_such_risk", {"name": "botritis"}),
        ({"botrytis": {"hour": 3}}, ("risks", "botrytis", "hour"), "config.type_extra", {}),
        ({"botrytis": {"above": 88, "below": 60}}, ("risks", "botrytis"), "config.above_or_below", {}),
        ({"botrytis": {"enabled": "no"}}, (), "config.enabled_not_a_switch", {"name": "botrytis"}),
        ({"botrytis": {"between": [2, 5]}}, ("risks", "botrytis"), "config.too_few_hours", {"hours": 3}),
        (
            {"heat_stress": {"above": 90}},
            ("risks", "heat_stress"),
            "config.impossible_threshold",
            {"high": Amount(70, "°C")},
        ),
        (
            {"mine": {"variable": "rh", "above": 80}},
            ("risks", "mine", "variable"),
            "config.not_watched",
            {"variables": list(WATCHED)},
        ),
    ],
)
def test_a_limit_that_could_never_fire_is_refused_with_the_site_file(risks, key, code, values):
    with pytest.raises(InputError) as error:
        config_from({"risks": risks})
    (fault,) = error.value.message.values["faults"]
    assert (fault.values["key"], fault.values["cause"].code) == (key, code)
    assert fault.values["cause"].values.items() >= values.items()
