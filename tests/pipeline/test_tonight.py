from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from hortcast import Forecast, Site
from hortcast.messages import IN_REPORT
from hortcast.pipeline.tonight import extremes_of
from hortcast.report.page import render
from hortcast.report.tonight import tonight_section

ZONE = "Europe/Amsterdam"
MONDAY = pd.Timestamp("2025-01-06", tz=ZONE)


def at(hour):
    """On a clock that runs on from Monday's midnight."""
    return MONDAY + pd.Timedelta(hours=hour)


def forecast_of(start, samples):
    times = pd.date_range(at(start), periods=24, freq="h").tz_convert("UTC")
    return Forecast(times, ["temp_air", "relative_humidity"][: samples.shape[-1]], samples, ZONE)


def drifting(start, way):
    """With each hour the air gets a degree warmer and a point drier, or the other ``way`` round."""
    hours = way * np.arange(start, start + 24.0)
    return forecast_of(start, np.tile(np.c_[hours, 50 - hours], (10, 1, 1)))


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize(
    ("start", "now", "night", "day"),
    [
        (2, 2, (2, 6), (6, 20)),
        (0, 2.5, (2, 6), (6, 20)),
        (14, 14, (20, 30), (30, 38)),
        (10, 10, (20, 30), (10, 20)),
        (4, 6.5, (20, 28), (6, 20)),
    ],
)
def test_tonight_is_one_night_that_is_still_to_come_and_the_warmest_hours_are_of_one_day(
    start, now, night, day, way
):
    found = extremes_of(drifting(start, way), at(now))
    for name, hours in (("coolest", night), ("dampest", night), ("warmest", day)):
        assert (found[name].start, found[name].end) == tuple(map(at, hours))
    assert found["coolest"].middle == min(way * np.arange(*night))
    assert found["dampest"].middle == 50 - found["coolest"].middle
    assert found["warmest"].middle == max(way * np.arange(*day))


def test_the_warmest_hours_are_named_by_their_day():
    site = Site.from_frames(timezone=ZONE)
    for start, weekday in ((10, "Monday"), (14, "Tuesday")):
        forecast = drifting(start, 1)
        climate = SimpleNamespace(site=site, forecast=forecast, risks=[], not_judged={})
        section = tonight_section(climate, extremes_of(forecast, at(start)), True, IN_REPORT)
        assert f"Warmest on {weekday}" in render("", "", [section])


def test_the_highest_is_each_paths_own():
    peaks = np.full((140, 24, 1), 20.0)
    peaks[np.arange(140), 6 + np.arange(140) % 14] = (
        30  # every path peaks at 30, and every hour's median is 20
    )
    found = extremes_of(forecast_of(0, peaks), at(0))
    assert (found["warmest"].low, found["warmest"].middle, found["warmest"].high) == (30, 30, 30)
    assert list(found) == ["coolest", "warmest", "mean"]
