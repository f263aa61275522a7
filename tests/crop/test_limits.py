import pytest

from hortcast.config import SiteConfig
from hortcast.crop.limits import PRESETS, limits_for, preset_of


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
    ("risks", "message"),
    [
        ({"botritis": {"above": 88}}, "risks.botritis is not among"),
        ({"botrytis": {"hour": 3}}, "risks.botrytis.hour"),
        ({"botrytis": {"above": 88, "below": 60}}, "either above or below"),
        ({"botrytis": {"enabled": "no"}}, "true or false"),
        ({"botrytis": {"between": [2, 5]}}, "fewer hours"),
        ({"heat_stress": {"above": 90}}, "is in °C"),
        ({"mine": {"variable": "rh", "above": 80}}, "choose from temp_air"),
    ],
)
def test_a_limit_that_could_never_fire_is_refused_with_the_site_file(risks, message):
    with pytest.raises(ValueError, match=message):
        SiteConfig(risks=risks)
