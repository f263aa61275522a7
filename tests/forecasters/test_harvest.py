import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.errors import NotEnoughData
from hortcast.messages import Message
from hortcast.periods import name_days

MODELS = pytest.mark.parametrize("model", ["default", "run_rate"])


def picking(dates, rate=0.15, cultivar="all"):
    dates = pd.DatetimeIndex(dates)
    days = dates.to_series().diff().dt.days.bfill().to_numpy()
    noise = np.random.default_rng(0).normal(1, 0.03, len(dates))
    return pd.DataFrame({"date": dates, "cultivar": cultivar, "harvest": rate * days * noise})


def forecast(harvests, model="default", daily=None, **options):
    site = hc.Site.from_frames(daily=daily, harvests=harvests)
    return hc.fit(site, "harvest", model).predict(site, **options)


def medians(made):
    return made.quantiles([0.5])[..., 0]


FOURS = pd.date_range(end="2024-05-31", periods=15, freq="4D")


@MODELS
def test_each_week_gets_the_days_that_its_planned_picks_collect(model):
    made = forecast(picking(FOURS), model, picks=["2024-06-04", "2024-06-08", "2024-06-13", "2024-06-25"])
    assert made.variables == ["harvest"]
    assert list(made.times.day) == [1, 8, 15, 22]
    assert medians(made)[:, 0] == pytest.approx(0.15 * np.array([4, 9, 0, 12]), rel=0.05)
    assert made.notes[0] == Message(
        "harvest.week_without_pick", weeks=name_days([pd.Timestamp("2024-06-15")])
    )


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (FOURS, [4, 8, 8, 8]),
        (pd.bdate_range(end="2024-05-30", periods=16, freq="C", weekmask="Mon Thu"), [7, 7, 7, 7]),
        (pd.Timestamp("2024-03-01") + pd.to_timedelta(np.cumsum([5, 4, 5] * 5), "D"), [5, 9, 5, 9]),
    ],
)
def test_the_rhythm_is_carried_on(dates, days):
    assert medians(forecast(picking(dates)))[:, 0] == pytest.approx(0.15 * np.array(days), rel=0.07)


def test_an_irregular_rhythm_widens_the_weeks():
    dates = pd.Timestamp("2024-03-01") + pd.to_timedelta(np.cumsum([3, 6, 4, 4, 6, 3, 5, 6, 3, 3, 5]), "D")
    planned = forecast(picking(dates), picks=pd.date_range(dates[-1], periods=5, freq="7D"))
    assert (forecast(picking(dates)).sigma > 1.3 * planned.sigma).all()


def test_a_log_that_is_behind_does_not_pile_up_in_the_first_week():
    daily = pd.DataFrame({"temp_out": 10.0}, pd.date_range("2024-03-01", "2024-06-20"))
    for picks, days in ((None, 4), (["2024-06-22", "2024-06-26"], 8)):
        made = forecast(picking(FOURS), daily=daily, picks=picks)
        assert medians(made)[0, 0] == pytest.approx(0.15 * days, rel=0.1)
        assert made.notes[-1].code == "harvest.pick_overdue"


def test_rising_light_raises_the_harvest_before_the_picks_show_it():
    days = pd.date_range("2024-01-01", periods=160)
    daily = pd.DataFrame({"radiation": np.linspace(30, 300, 160)}, days)
    picks = (daily["radiation"].rolling(60).mean() / 1000).rolling(7).sum()[68::7]
    known, coming = picks[:-4].rename("harvest").to_frame(), picks[-4:]
    errors = {
        model: medians(forecast(known, model, daily[: known.index[-1]], picks=coming.index))[:, 0] / coming
        - 1
        for model in ("default", "run_rate")
    }
    assert errors["default"].abs().max() < 0.1 < errors["run_rate"].abs().min()


def test_a_warm_week_brings_fruit_forward_where_the_picks_show_it():
    days = pd.date_range("2024-01-01", periods=140)
    daily = pd.DataFrame({"temp_air": 20 + 4 * np.sin(np.arange(140) / 3)}, days)
    picks = (0.01 * (daily["temp_air"] - 4)).rolling(2).sum()[61::2].rename("harvest").to_frame()
    ahead = pd.date_range(days[-1], periods=8)[1:]
    warm, cool = (
        medians(forecast(picks, daily=daily, weather=pd.DataFrame({"temp_air": level}, ahead), picks=ahead))[
            0
        ]
        for level in (24.0, 16.0)
    )
    assert warm / cool == pytest.approx(20 / 12, rel=0.1)


@MODELS
def test_cultivars_are_forecast_apart_and_a_young_one_is_left_out(model):
    parts = [picking(FOURS, 0.1, "Axiany"), picking(FOURS, 0.3, "Merlice"), picking(FOURS[-2:], 0.1, "New")]
    made = forecast(pd.concat(parts), model)
    assert made.variables == ["Axiany", "Merlice"]
    assert medians(made)[1] == pytest.approx([0.8, 2.4], rel=0.05)
    assert made.notes[-1].codes == ["harvest.not_enough", "harvest.crop", "harvest.too_few_picks"]
    assert made.notes[-1].values["crop"].values == {"variable": "New"}


@pytest.mark.parametrize(
    ("harvests", "code"),
    [
        (None, "harvest.nothing_picked"),
        (picking(FOURS[:2]), "harvest.too_few_picks"),
        (picking(FOURS, rate=0), "harvest.nothing_picked"),
    ],
)
def test_before_the_first_picks_there_is_not_enough_to_go_on(refused, harvests, code):
    with refused(code, NotEnoughData):
        forecast(harvests)


def test_a_crop_that_ended_is_not_carried_on_and_a_new_one_starts_afresh(refused):
    daily = pd.DataFrame({"temp_out": 10.0}, pd.date_range("2024-03-01", "2024-09-30"))
    with refused("harvest.picks_too_old", NotEnoughData, date=pd.Timestamp("2024-05-31")):
        forecast(picking(FOURS), daily=daily)
    autumn = picking(pd.date_range(end="2024-09-30", periods=6, freq="7D"), rate=0.05)
    made = forecast(pd.concat([picking(FOURS), autumn]), daily=daily)
    assert medians(made) == pytest.approx(0.35, rel=0.07)


@pytest.mark.parametrize("picks", ["2024-06-04", ["next week"], ["04/06/2024"], [None]])
def test_picks_that_are_not_dates_are_refused(refused, picks):
    with refused("outlook.picks_not_dates"):
        forecast(picking(FOURS), picks=picks)


def test_the_bands_allow_that_a_crop_is_still_coming_into_production():
    picks = picking(FOURS[:12])
    picks["harvest"] *= np.minimum(np.arange(1, 13) / 6, 1)
    made = forecast(picks[:4], picks=picks["date"])
    assert made.quantiles([0.95])[1, 0, 0] > 8 * 0.15


def test_two_planned_picks_do_not_make_four_weeks_of_one():
    made, usual = forecast(picking(FOURS), picks=["2024-06-04", "2024-06-07"]), forecast(picking(FOURS))
    assert medians(made)[0, 0] == pytest.approx(0.15 * 7, rel=0.05)
    assert made.samples.sum(axis=1).mean() == pytest.approx(usual.samples.sum(axis=1).mean(), rel=0.03)
    assert made.notes[0] == Message("harvest.picks_end_early", date=name_days([pd.Timestamp("2024-06-08")]))
