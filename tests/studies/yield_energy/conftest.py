import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import hortcast as hc

ZONE = "Europe/Amsterdam"


@pytest.fixture(scope="session")
def season():
    """Frames of a simulated spring, across a clock change: wind drives the heat, and the pipes show it."""
    chance = np.random.default_rng(0)
    times = pd.date_range("2025-02-01", "2025-06-01", freq="h", tz=ZONE, inclusive="left")

    def wander(mean, size):
        return mean + size * lfilter([0.3], [1, -0.95], chance.normal(size=len(times)))

    hourly = pd.DataFrame(
        {"temp_air": wander(20, 1), "co2": wander(700, 50), "temp_out": wander(8, 3)}, times
    )
    hourly["wind_speed"] = wander(8, 1.5)
    hourly["pipe_rail"] = 5 * hourly["wind_speed"]
    daily = pd.DataFrame({"heat": hourly["wind_speed"].tz_localize(None).resample("D").mean() / 8})
    daily["drain"] = chance.uniform(1, 2, len(daily))
    harvests = pd.concat(
        pd.DataFrame({"date": dates, "cultivar": cultivar, "harvest": chance.uniform(0.4, 0.6, len(dates))})
        for cultivar, dates in {"Red": daily.index[10::4], "<b>=Gold": daily.index[12::5]}.items()
    )
    return {"hourly": hourly, "daily": daily, "harvests": harvests}


@pytest.fixture(scope="session")
def site_with(season):
    """The simulated site, with any of its frames replaced."""
    return lambda **frames: hc.Site.from_frames(**season | frames, timezone=ZONE)
