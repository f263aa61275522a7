import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.ingest.site_file_draft import draft_site_file
from hortcast.storage.files import write_csv
from hortcast.targets.climate import values

AMSTERDAM = "Europe/Amsterdam"
CROPS = {"cucumber-2018": "meteo.csv", "tomato-2019": "Weather.csv", "lettuce-2022": "weather.csv"}
# Hours in which a tomato sensor drops out for minutes, as from 16.6 to -1 °C and back. The tables keep some of it.
DROPOUTS = ["01-08 10", "01-28 19", "01-30 19", "01-31 10", "03-08 09", "03-14 16", "03-15 22"]


@pytest.mark.parametrize("crop", CROPS)
def test_every_compartment_matches_the_benchmarks_tables(shared, crop):
    days = pd.read_csv(shared / "benchmark/daily.csv", parse_dates=["date"], index_col="date")
    folders = [folder for folder in (shared / "data" / crop).iterdir() if folder.is_dir()]
    assert len(folders) == 6
    for folder in folders:
        name = f"{crop[:-5]}-{folder.name.lower()}"
        site = hc.read([folder, folder.parent / CROPS[crop]], AMSTERDAM)
        # The cucumbers' heat is probably in MJ. It is asked about, and taken as published.
        asked = [(each.codes[-1], each.remedies[0].assumed["unit"]) for each in site.log.questions]
        assert asked == ([("quantities.pipes_disagree", "MJ/m²")] if crop == "cucumber-2018" else [])
        assert site.log.withheld == {}
        if (path := shared / f"benchmark/tables/{name}.parquet").exists():
            table = pd.read_parquet(path)
            hourly = site.hourly.reindex(table.index)[table.columns]
            differing = ~np.isclose(hourly, table, atol=0.01, equal_nan=True)
            hours = hourly.index[differing.any(axis=1)].strftime("%m-%d %H").tolist()
            assert hours == (DROPOUTS if crop == "tomato-2019" else []), name
        expected = days[days["compartment"] == name].drop(columns="compartment")
        if len(expected):
            picks = expected.pop("harvest").dropna()
            assert site.harvests.set_index("date")["harvest"].to_dict() == pytest.approx(
                picks.to_dict(), abs=1e-4
            )
            daily = site.daily.loc[expected.index, expected.columns]
            assert daily[["heat", "electricity"]].to_numpy() == pytest.approx(
                expected.iloc[:, :2].to_numpy(), abs=1e-4, nan_ok=True
            )
            assert daily["temp_out"].count() >= len(expected) - 1
            assert (daily - expected).abs()["temp_out"].max() < 0.2


def test_screening_leaves_the_clean_tables_alone(shared):
    for path in (shared / "benchmark/tables").iterdir():
        table = pd.read_parquet(path)
        assert np.allclose(hc.Site.from_frames(table).hourly, table, atol=1e-3, equal_nan=True), path.name


# The quantity, and the file's first time in UTC.
LOGGERS = {
    "toa5": ("temp_air", "2016-11-30 23:00"),
    "hobo/U23": ("temp_air", "2017-01-13 09:00"),
    "hobo/MX": ("temp_air", "2018-05-03 03:00"),
    "hobo_connect": ("temp_air", "2022-03-22 00:00"),
    "hobo_details": ("temp_air", "2019-03-26 23:00"),
    "aranet4": ("temp_air", "2022-10-20 18:00"),
    "home_assistant": ("temp_air", "2026-02-11 20:00"),
    "thingspeak": ("field1", "2017-01-09 21:00"),
    "knmi": ("temp_out", "2000-01-01 00:00"),
    "open_meteo_csv": ("temp_out", "2020-12-31 23:00"),
    "open_meteo_json/": ("temp_out", "2026-07-15 14:00"),
    "open_meteo_json_imperial": ("temp_out", "2026-03-04 05:00"),
}


@pytest.mark.parametrize("logger", LOGGERS)
def test_loggers(shared, logger):
    table = pd.read_csv(shared / "data/loggers/expected.tsv", sep="\t")
    (expected,) = table[table["file"].str.startswith(logger)].itertuples()
    # The expected mean is of the first of the station's four probes.
    others = {f"AirTemp_HC2S3_S0{probe}": "keep" for probe in (2, 3, 4)}
    settings = SiteConfig(columns=others if logger == "toa5" else {})
    site = hc.read(shared / "data/loggers" / expected.file, AMSTERDAM, settings)
    name, start = LOGGERS[logger]
    mean = expected.mean_in_that_unit
    celsius = {"degF": (mean - 32) / 1.8, "0.1 degC": mean / 10}.get(expected.unit, mean)
    assert site.log.files[0].rows == expected.rows
    assert site.hourly.index[0] == pd.Timestamp(start, tz="UTC")
    # Where the beat is uneven, the mean over time differs from the mean over rows.
    uneven = logger in ("aranet4", "home_assistant")
    assert site.hourly[name].mean() == pytest.approx(celsius, abs=0.7 if uneven else 0.03)


def test_knmi_is_hour_ending_and_its_rh_is_rain(shared):
    site = hc.read(shared / "data/loggers/knmi", AMSTERDAM)
    hour = site.hourly.loc["2000-01-01 04:00"]  # the row with HH = 5
    assert hour[["relative_humidity_out", "precipitation", "rain", "wind_speed"]].tolist() == pytest.approx(
        [97, 0.4, 1, 3]
    )
    assert site.hourly.loc["2000-06", "radiation"].groupby(lambda time: time.hour).mean().idxmax() in (11, 12)
    assert site.log.questions == []


def test_open_meteo_sums_belong_to_the_hour_before(shared):
    path = next((shared / "data/loggers/open_meteo_csv").glob("*.csv"))
    written = pd.read_csv(path, skiprows=3)["precipitation (mm)"]
    assert hc.read(path).hourly["precipitation"][:-1].tolist() == written[1:].tolist()


def test_the_damaged_file_is_refused_with_its_cause(shared, refused):
    with refused("times.lost_times_of_day", file="meteo-times-lost.csv"):
        hc.read(shared / "data/damaged", AMSTERDAM)


@pytest.mark.parametrize("crop", CROPS)
def test_what_inspect_writes_reads_back_the_same(shared, tmp_path, crop):
    folder = shared / "data" / crop
    site = hc.read(folder, AMSTERDAM, compartment="Reference")
    (tmp_path / "site.toml").write_text(draft_site_file(site), encoding="utf-8")
    again = hc.read(folder, config=tmp_path / "site.toml")
    for part in ("hourly", "daily", "harvests"):
        pd.testing.assert_frame_equal(getattr(again, part), getattr(site, part))
    write_csv(tmp_path / "hourly.csv", site.hourly.reset_index())
    pd.testing.assert_frame_equal(hc.read(tmp_path / "hourly.csv").hourly, site.hourly, rtol=1e-5)


@pytest.mark.parametrize(
    ("folder", "table"),
    [("cucumber-2018/Sonoma", "cucumber-sonoma"), ("tomato-2019/Reference", "tomato-reference")],
)
def test_the_least_pipes_and_opening_are_those_that_were_in_force(shared, folder, table):
    site = hc.read(shared / "data" / folder, timezone="Europe/Amsterdam")
    expected = pd.read_parquet(shared / f"benchmark/settings/{table}.parquet")
    for name in ("setpoint_pipe_rail", "setpoint_pipe_grow", "setpoint_vent_min"):
        assert (site.hourly[name].reindex(expected.index) - expected[name]).abs().quantile(0.99) < 0.1
    # A model that was saved when the column still went by its heading finds it.
    heading = next(entry.column for entry in site.log.columns if entry.name == "setpoint_pipe_rail")
    np.testing.assert_array_equal(*values(site, [heading, "setpoint_pipe_rail"], 100, 200).T)
