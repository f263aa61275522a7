from dataclasses import replace

import pandas as pd
import pytest

from hortcast.evaluation.own_backtests import MODEL, Fits, climate_backtest, replay_recent_climate
from hortcast.evaluation.track_record import memory_of, past_forecasts
from hortcast.simulate.demo import demo_site
from hortcast.targets import target_named

CLIMATE = target_named("climate")


def rows_of(past):
    """By origin, all that each row of the track record holds."""
    assert len({each.origin for each in past}) == len(past)
    return {
        pd.Timestamp(each.origin, unit="s", tz="UTC"): vars(each)
        | {"bands": each.bands.tobytes(), "chances": each.chances.tobytes()}
        for each in past
    }


@pytest.fixture(scope="module")
def site():
    """So long that the backtest's first block is forgotten, and its second in part."""
    return demo_site(60)


@pytest.fixture(scope="module")
def recent(site):
    return rows_of(replay_recent_climate(site, Fits("pretrained")))


def test_the_recent_replay_is_the_end_of_the_whole_backtest(site, recent):
    whole = rows_of(past_forecasts(site, climate_backtest(site, Fits("pretrained")).replays[MODEL]))
    remembered = {origin for origin in whole if origin >= CLIMATE.data_end(site) - memory_of(CLIMATE)}
    assert remembered <= set(recent) < set(whole)
    assert recent == {origin: whole[origin] for origin in recent}


def test_readings_after_an_origin_leave_its_row_alone(site, recent):
    cut = list(recent)[len(recent) // 2]
    hourly = site.hourly.copy()
    hourly.loc[cut:] = 0.8 * hourly.loc[cut:] + 3
    changed = rows_of(replay_recent_climate(replace(site, hourly=hourly), Fits("pretrained")))
    assert {origin: row == recent[origin] for origin, row in changed.items()} == {
        origin: origin <= cut for origin in recent
    }
