"""Screening, filling and ``Site``: all from the past alone."""

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast import Site
from hortcast.config import SiteConfig
from hortcast.ingest.reading import Reader, join_batches
from hortcast.ingest.series.batches import Batch, batches_of
from hortcast.quality.filling import fill


@pytest.fixture
def hours(climate):
    return climate(days=5, step="h").tz_localize("UTC")


def counts(site):
    return {(flag.name, flag.cause.code): flag.count for flag in site.log.flags}


def test_ranges_and_spikes(hours):
    faulty = hours.copy()
    faulty.iloc[10, :3] = [85, 102, -499]
    faulty.iloc[30:32, 0] = 55
    faulty.iloc[50, 3] = np.inf
    site = Site.from_frames(faulty)
    assert np.flatnonzero(site.hourly["temp_air"].isna()).tolist() == [10, 30, 31]
    assert site.hourly["relative_humidity"].iloc[10] == 100
    assert counts(site) == {
        ("temp_air", "quality.out_of_range"): 1,
        ("temp_air", "quality.spike"): 2,
        ("relative_humidity", "quality.set_to_bound"): 1,
        ("co2", "quality.out_of_range"): 1,
        ("temp_out", "quality.out_of_range"): 1,
    }
    assert faulty.iloc[10, 0] == 85


def test_a_sensor_that_drops_out_for_a_quarter_of_an_hour(climate):
    frame = climate(days=1, step="5min").tz_localize("UTC")
    frame.iloc[20:23, 0] = [8, 1, 2]
    assert np.flatnonzero(Site.from_frames(frame).fine["temp_air"].isna()).tolist() == [20, 21, 22]


def test_a_leap_that_comes_every_morning_is_no_spike(hours):
    hours["temp_air"] += 22 * (hours["radiation"] > 200)
    assert Site.from_frames(hours).hourly["temp_air"].iloc[24:].notna().all()


def test_a_real_change_of_level_is_accepted(hours):
    hours.iloc[60:, 0] += 25
    assert Site.from_frames(hours).hourly["temp_air"].iloc[62:].notna().all()


def test_a_stuck_sensor_but_not_a_wet_night_or_a_shut_vent(hours):
    hours = hours.assign(vent_lee=0.0, setpoint_heating=18.0)
    hours.iloc[40:64, 0] = 21.35
    hours.iloc[40:54, 1] = 100
    site = Site.from_frames(hours)
    assert np.flatnonzero(site.hourly["temp_air"].isna()).tolist() == list(range(46, 64))
    assert counts(site) == {("temp_air", "quality.stuck_sensor"): 18}


def test_a_sensor_of_whole_degrees_may_rest_all_night(hours):
    hours["temp_air"] = (19 + hours["radiation"] / 100).round()
    assert Site.from_frames(hours).log.flags == []


def test_sensors_that_rest_in_good_health(hours):
    hours["temp_air"] = 18.0 + ((hours["radiation"] > 400) & (hours.index.day % 2 == 1))
    hours["co2"] = hours["co2"].where(hours["radiation"] == 0, 400)
    assert Site.from_frames(hours).log.flags == []


def test_frames_are_put_on_a_full_grid_and_keep_trailing_gaps(hours):
    given = hours.drop(hours.index[5:9]).tz_convert("Asia/Seoul").sample(frac=1, random_state=0)
    given.loc[hours.index[-3:]] = np.nan
    hourly = Site.from_frames(given).hourly
    assert hourly.index.equals(hours.index)
    assert hourly["co2"].isna().sum() == 7


def test_finer_frames_are_averaged_and_kept(climate):
    fine = (
        climate(step="5min")
        .tz_localize("UTC")
        .assign(
            heat=0.01,
            wind_direction=lambda it: 350 + 20 * (np.arange(len(it)) % 2) - 360 * (np.arange(len(it)) % 2),
        )
    )
    site = Site.from_frames(fine)
    assert len(site.fine) == len(fine)
    assert site.hourly["co2"].to_numpy() == pytest.approx(fine["co2"].resample("h").mean().to_numpy())
    assert site.hourly[["heat", "wind_direction"]].iloc[0].tolist() == pytest.approx([0.12, 0])


def test_days_are_local_and_only_those_covered_well_enough(hours):
    hours.iloc[30:40, 0] = np.nan
    daily = Site.from_frames(hours.assign(heat=0.1), timezone="Asia/Seoul").daily
    assert daily.index.day.tolist() == [13, 14, 15, 16, 17]
    assert daily["heat"].tolist() == pytest.approx([np.nan, 2.4, 2.4, 2.4, 2.4], nan_ok=True)
    assert daily["temp_air"].isna().tolist() == [True, True, False, False, False]
    assert daily["temp_out"].iloc[1] == pytest.approx(hours["temp_out"].iloc[15:39].mean())


@pytest.mark.parametrize("zone", [None, "UTC", "America/Denver"])
def test_a_daily_frame_with_picks(zone):
    dates = pd.DatetimeIndex(["2024-05-01", "2024-05-02", "2024-05-04"], tz=zone)
    site = Site.from_frames(
        daily=pd.DataFrame({"heat": [1, 2, 3], "harvest": [np.nan, 0.5, 0]}, dates), timezone="America/Denver"
    )
    assert site.daily["heat"].tolist() == pytest.approx([1, 2, np.nan, 3], nan_ok=True)
    assert site.harvests.to_numpy().tolist() == [[pd.Timestamp("2024-05-02"), "all", 0.5]]
    assert site.hourly.empty


@pytest.mark.parametrize(
    ("frames", "code", "values"),
    [
        ({"hourly": pd.DataFrame({"co2": [400.0]})}, "quality.no_time_index", {}),
        (
            {"hourly": pd.DataFrame({"co2": ["high"]}, pd.DatetimeIndex(["2024"]))},
            "quality.text_in_column",
            {"column": "co2"},
        ),
        (
            {"hourly": pd.DataFrame({"co2": 400.0}, pd.DatetimeIndex(["1970", "2024"]))},
            "quality.too_long_a_span",
            {"years": 30},
        ),
        (
            {"daily": pd.DataFrame({"heat": 1.0}, pd.DatetimeIndex(["2024", "2024"]))},
            "quality.repeated_date",
            {},
        ),
        ({"harvests": pd.DataFrame({"date": ["2024-05-01"], "kg": [1]})}, "quality.no_harvest_column", {}),
        ({"timezone": "Mars/Olympus"}, "quality.not_a_zone", {}),
    ],
)
def test_bad_frames(frames, code, values, refused):
    with refused(code, **values):
        Site.from_frames(**frames)


def test_filling(hours):
    frame = hours[["temp_air"]].assign(rain=1.0, vent_lee=np.arange(120.0))
    frame.iloc[[0, *range(50, 60)]] = np.nan
    filled, was_filled = fill(frame)
    assert filled["rain"].iloc[50:60].eq(0).all()
    assert filled["vent_lee"].iloc[50:60].eq(49).all()
    assert filled["temp_air"].iloc[50:55].tolist() == hours["temp_air"].iloc[[49, 49, 49, 29, 30]].tolist()
    assert was_filled.sum().tolist() == [10, 11, 10]
    for end in range(1, 120, 7):
        pd.testing.assert_frame_equal(fill(frame[:end])[0], filled[:end])


@pytest.mark.parametrize("seed", range(8))
def test_later_rows_never_change_what_was_known(write, climate, seed):
    chance = np.random.default_rng(seed)
    raw = climate(days=12).rename(columns={"temp_air": "Temp 1"})
    raw["Temp 2"] = raw["Temp 1"] + 0.5
    raw["Heat meter (kWh/m²)"] = chance.uniform(0, 0.05, len(raw)).cumsum()
    for row in chance.integers(20, len(raw) - 40, 12):
        column, fault = chance.integers(3), chance.integers(3)
        raw.iloc[row : row + (1, 9, 40)[fault], column] = (65, np.nan, raw.iloc[row, column])[fault]
    picks = pd.DataFrame(
        {"Cumulative yield (kg/m²)": chance.uniform(0, 1, 12).cumsum()}, raw.index[::96].date
    ).rename_axis("Date")
    time = raw.index[0] + pd.Timedelta(hours=int(chance.integers(7 * 24, 11 * 24)))
    changed, changed_picks = raw.copy(), picks.copy()
    later = changed.index > time
    changed[later] = changed[later].to_numpy() * chance.choice([0, 1, 1.3, 50, np.nan], changed[later].shape)
    changed_picks[picks.index >= time.date()] *= 0.3
    versions = [(raw, picks), (changed, changed_picks), (raw[~later], picks[picks.index <= time.date()])]
    sites = [
        hc.read([write(rows), write(log, "picks.csv")], "UTC").before(time.tz_localize("UTC"))
        for rows, log in versions
    ]
    for other in sites[1:]:
        for part in ("hourly", "fine", "daily", "harvests"):
            pd.testing.assert_frame_equal(getattr(other, part), getattr(sites[0], part))


def test_rows_that_arrive_one_at_a_time_make_the_same_site(write, climate):
    frame = climate(days=1, step="30min")
    frame = frame.assign(temp_air=frame["temp_air"] * 1.8 + 32, meter=np.arange(48.0) ** 1.1)
    frame = frame.rename(columns={"temp_air": "Temp (°F)", "meter": "Heat meter (kWh)"})
    config, stored = SiteConfig(timezone="UTC", area_m2=100), {}
    for row in range(len(frame)):
        path = write(frame[row : row + 1], date_format="%Y-%m-%dT%H:%M")
        for batch in batches_of(Reader(config).series([path])[0], unnamed=path):
            stored.setdefault(batch.column, {}).update(zip(batch.seconds, batch.values, strict=True))
    batches = [
        Batch(series, np.array(list(points)), np.array(list(points.values())))
        for series, points in stored.items()
    ]
    pd.testing.assert_frame_equal(
        join_batches(batches, "UTC", config).hourly, hc.read(write(frame), config=config).hourly
    )
