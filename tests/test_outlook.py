import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.glossary import TARGETS, WEATHER
from hortcast.messages import Message
from hortcast.simulate.demo import TIMEZONE, demo_site


@pytest.fixture(scope="module")
def house():
    whole = demo_site(67)
    site = whole.before("2025-03-14")
    return site, whole.hourly.filter(WEATHER).loc[site.time("2025-03-14") :]


@pytest.fixture(scope="module", params=TARGETS)
def model(request, house):
    return hc.fit(house[0], request.param, "pretrained" if request.param == "climate" else "default")


def test_every_target_takes_the_weather_in_every_form(model, house):
    site, weather = house
    expected, local = model.predict(site, weather), weather.tz_convert(TIMEZONE)
    assert "radiation" in expected.weather
    assert not np.array_equal(expected.samples, model.predict(site).samples)
    forms = [
        weather.reset_index(),
        local.tz_localize(None),
        local.reset_index().astype({"time": str}),
        local.tz_localize(None).reset_index().astype({"time": str})[::-1],
        weather.rename(columns={"rain": "precipitation"}),  # at 1 mm an hour
    ]
    for form in forms:
        made = model.predict(site, form)
        np.testing.assert_allclose(made.samples, expected.samples, rtol=1e-5)
        assert made.notes == expected.notes


def test_what_is_not_used_is_named_and_changes_nothing(model, house):
    site, weather = house
    made = model.predict(site, weather.assign(setpoint_heating=30, pressure=1000, remark="dry"))
    np.testing.assert_array_equal(made.samples, model.predict(site, weather).samples)
    assert Message("outlook.not_weather", columns=["setpoint_heating", "remark"]) in made.notes
    assert any(
        "pressure" in note.values["quantities"]
        for note in made.notes
        if note.code == "outlook.some_weather_unused"
    )
    with_picks = model.predict(site, picks=["2025-03-16"])
    assert (Message("outlook.picks_unused") in with_picks.notes) == (model.target != "harvest")


def test_weather_of_another_time_is_named(model, house):
    site, weather = house
    made = model.predict(site, weather.shift(200, "D"))
    assert made.weather == ()
    assert any("outlook.not_covered" in note.codes for note in made.notes)


def test_a_mistyped_keyword_is_an_error(model, house):
    for call in (model.predict, lambda site, **more: hc.explain(model, site, **more)):
        with pytest.raises(TypeError, match="horizn"):
            call(house[0], horizn=3)
    with pytest.raises(TypeError, match="epoch"):
        hc.fit(house[0], model.target, epoch=3)


def test_six_hourly_rain_is_a_share_of_six_hours(house):
    times = pd.date_range("2025-03-14", periods=8, freq="6h")
    outlook = hc.Outlook.of(house[0], pd.DataFrame({"precipitation": 3.0}, times))
    assert outlook.days(house[0], times[::4])["rain"].tolist() == [0.5, 0.5]


def test_doubtful_weather_is_refused_or_remarked_on(refused, house):
    site, weather = house
    with refused("outlook.rain_in_millimetres"):
        hc.Outlook.of(site, weather.assign(rain=np.resize([0, 2.5], len(weather))))
    with refused("outlook.rows_disagree"):
        hc.Outlook.of(site, pd.concat([weather, weather.assign(temp_out=9)]))
    assert hc.Outlook.of(site, pd.concat([weather, weather])).remarks == ()
    assert hc.Outlook.of(site, weather[12::24]).remarks[0].code == "outlook.read_as_daily"
    (remark,) = hc.Outlook.of(site, weather[:3].assign(wind_speed=[-9999, 3, 999])).remarks
    assert [one.values for one in remark.values["counts"]] == [{"count": 2, "quantity": "wind_speed"}]
    assert not hc.Outlook.of(site, weather.assign(date=weather.index.date)).is_daily
