import numpy as np
import pandas as pd
import pytest

import hortcast as hc

ZONE = "Europe/Amsterdam"


@pytest.fixture(scope="session")
def season():
    """Simulated days with known laws: heat follows the cold, lamps the dark, and fruit the light."""

    def simulate(days=130, seed=0):
        random = np.random.default_rng(seed)
        dates = pd.date_range(end="2024-11-01", periods=days)

        def spells(size):
            return size * pd.Series(random.normal(size=days), dates).ewm(alpha=0.4).mean() * 2

        table = pd.DataFrame(
            {
                "temp_out": 8 + spells(3),
                "radiation": (120 + spells(40)).clip(10),
                "wind_speed": (4 + spells(1)).clip(0),
            }
        )
        table["heat"] = (0.1 * (20 - table["temp_out"]) + random.normal(0, 0.05, days)).clip(0)
        table["electricity"] = (2 - 0.008 * table["radiation"] + random.normal(0, 0.05, days)).clip(0)
        picked = dates[20::4]
        table["harvest"] = pd.Series(4 * 0.15 * random.normal(1, 0.08, len(picked)), picked)
        return table

    return simulate


@pytest.fixture(scope="session")
def site_of():
    return lambda table, **more: hc.Site.from_frames(daily=table, timezone=ZONE, **more)
