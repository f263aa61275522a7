"""Two houses are never one, whether their files are read together or posted in turn."""

import json

import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import config_from

ZONE = "Europe/Amsterdam"
FORTNIGHT = slice(20 * 24, 34 * 24)


@pytest.fixture
def quiet(service, greenhouse):
    """A service that forecasts only when it is asked to."""
    greenhouse.now = pd.Timestamp("2026-06-01", tz="UTC")
    service.live._follow_ups.ask = lambda name: None
    service.site = lambda: service.live.bulletins.site(service.live.store.entry("north"), "heat")
    return service


def compartment(shared, name, columns=("temp_air", "relative_humidity")):
    return pd.read_parquet(shared / f"benchmark/tables/cucumber-{name}.parquet")[FORTNIGHT][list(columns)]


def written(folder, **tables):
    for name, table in tables.items():
        (folder / f"{name}.csv").write_text(table if isinstance(table, str) else table.to_csv(), "utf-8")
    return [folder / f"{name}.csv" for name in tables]


@pytest.mark.parametrize("headings", [None, ["Air temperature (°C)", "RH (%)"]], ids=["same", "other"])
@pytest.mark.parametrize("overlap", [slice(None), slice(-72, None)], ids=["whole", "part"])
def test_a_real_neighbour_is_asked_about(shared, tmp_path, refused, quiet, headings, overlap):
    own, other = compartment(shared, "reference")[:-24], compartment(shared, "sonoma")[overlap]
    files = written(tmp_path, ours=own, theirs=other.set_axis(headings or other.columns, axis=1))
    with refused("columns.which_house"):
        hc.read(files, ZONE)
    quiet.send_rows(files[0].read_bytes(), filename="ours.csv")
    before = quiet.site().hourly
    for named in ({}, {"filename": "theirs.csv"}, {"filename": "ours.csv"}):
        refusal = quiet.send_rows(files[1].read_bytes(), **named)
        assert refusal.status_code == 409
        assert refusal.json()["codes"][0] in ("service.which_house", "service.would_replace")
    assert quiet.site().hourly.equals(before)
    assert len(quiet.get("/sites/north/imports").json()) == 1


@pytest.mark.parametrize(("answer", "share"), [("other_house", 0), ("sensor", 0.5), ("correction", 1)])
def test_each_answer_settles_it(shared, tmp_path, quiet, answer, share):
    files = [shared / "cases/exports/two-houses" / name for name in ("export.csv", "export (1).csv")]
    own, other = (pd.read_csv(file).iloc[:, 1].mean() for file in files)
    site = hc.read(files, ZONE, config_from({"files": {files[1].name: {"overlap": answer}}}))
    assert site.hourly["temp_air"].mean() == pytest.approx(own + share * (other - own), abs=0.01)
    quiet.send_rows(files[0].read_bytes(), filename="export.csv")
    said = {"sensor": {"new_sensors": True}, "correction": {"corrects": True}}.get(answer, {})
    reply = quiet.send_rows(files[1].read_bytes(), filename="export.csv", **said)
    assert reply.status_code == (200 if said else 409)
    pd.testing.assert_frame_equal(quiet.site().hourly, site.hourly)


def test_real_probes_in_files_of_their_own_need_no_answer(shared, quiet):
    for file in sorted((shared / "data/tunnel-2021").glob("*.csv")):
        assert (
            quiet.send_rows(file.read_bytes(), filename=file.name, timezone="Europe/Rome").status_code == 200
        )
    assert (
        quiet.site().sensors.shape[1]
        == hc.read(shared / "data/tunnel-2021", "Europe/Rome").sensors.shape[1]
        == 8
    )


def test_settings_tell_houses_apart_whatever_their_climates_do(shared, tmp_path, refused):
    own, other = (
        compartment(shared, name, ["temp_air", "screen_energy"]) for name in ("reference", "sonoma")
    )
    with refused("columns.which_house"):
        hc.read(written(tmp_path, ours=own, theirs=other.assign(temp_air=own["temp_air"] + 0.1)), ZONE)
    site = hc.read(written(tmp_path, ours=own, theirs=own.assign(temp_air=other["temp_air"])), ZONE)
    assert site.sensors.shape[1] == 2


@pytest.mark.parametrize(("heading", "target"), [("Heat (kWh/m²)", "heat"), ("Harvest (kg/m²)", "harvest")])
def test_meters_and_harvest_logs_are_asked_about_too(tmp_path, quiet, heading, target):
    dates = pd.date_range("2025-03-01", periods=12, name="date")
    logs = {
        f"log {n}": pd.DataFrame({heading: [0.2 * n + day / 100 for day in range(12)]}, dates) for n in (1, 2)
    }
    files = written(tmp_path, **logs)
    assert "columns.which_house" in hc.read(files, ZONE).log.withheld[target].codes
    replies = [quiet.send_rows(file.read_bytes(), filename=file.name) for file in files]
    assert [reply.status_code for reply in replies] == [200, 409]
    assert quiet.site().log.withheld == {}


def test_a_neighbour_that_comes_a_row_at_a_time_waits_by_itself(shared, quiet, told):
    own, other = (compartment(shared, name)[:12] for name in ("reference", "aicu"))
    for row in range(12):
        for name, rows in (("ours", own), ("theirs", other)):
            assert quiet.send_rows(rows[row : row + 1], filename=f"{name}.csv").status_code == 200
    assert quiet.site().hourly["temp_air"].tolist() == pytest.approx(own["temp_air"].tolist())
    (question,) = told(quiet.site().log.questions, "columns.which_house")
    assert question.remedies[0].key == ("files", "theirs.csv", "overlap")


def test_a_file_that_would_stop_a_forecast_is_not_taken(quiet):
    dates = pd.date_range("2025-03-01", periods=12, name="date")
    quiet.send_rows(pd.DataFrame({"Heat (kWh/m²)": [1 + day / 50 for day in range(12)]}, dates))
    refusal = quiet.send_rows(pd.DataFrame({"Heating (MJ/m²)": [9 - day / 3 for day in range(12)]}, dates))
    assert (refusal.status_code, refusal.json()["codes"][0]) == (409, "service.would_stop")
    assert quiet.get("/sites/north/forecast/heat").status_code == 200


def test_two_devices_are_never_averaged(shared, told):
    path = shared / "cases/exports/two-screens.csv"
    raw, site = pd.read_csv(path), hc.read(path, ZONE)
    assert site.hourly["screen_energy"].tolist() == raw["Energy screen 1 (%)"].tolist()
    assert site.hourly["pipe_rail"].tolist() == raw["Rail pipe 1 (°C)"].tolist()
    assert site.hourly["Energy screen 2 (%)"].tolist() == raw["Energy screen 2 (%)"].tolist()
    assert len(told(site.log.questions, "quantities.two_devices")) == 2
    chosen = hc.read(path, ZONE, config_from({"columns": {"Energy screen 2 (%)": "screen_energy"}}))
    assert chosen.hourly["screen_energy"].tolist() == raw["Energy screen 2 (%)"].tolist()
    assert len(told(chosen.log.questions, "quantities.two_devices")) == 1


def test_a_file_in_another_unit_is_asked_about_and_its_answer_holds_for_the_next(shared, quiet):
    first, second = sorted((shared / "cases/f-then-c").iterdir())
    quiet.send_rows(first.read_bytes(), filename=first.name)
    rows = pd.read_csv(second, index_col=0)
    assert "quantities.unit_changed" in quiet.send_rows(rows[:24], filename=second.name).json()["codes"]
    answer = json.dumps({"files": {second.name: {"columns": {"Temperature": {"unit": "°C"}}}}})
    quiet.send_rows(rows[:24], filename=second.name, settings=answer).raise_for_status()
    quiet.send_rows(rows[24:], filename="logger-3.csv").raise_for_status()
    temperatures = quiet.site().hourly["temp_air"]
    assert temperatures.iloc[-48:].tolist() == rows["Temperature"].tolist()
    assert temperatures.between(15, 26).all()


@pytest.mark.parametrize(
    ("heading", "step", "shift"), [("temp_air", "1h", "30min"), ("Harvest (kg/m²)", "4D", "2D")]
)
def test_a_namesake_whose_rows_fall_between_the_houses_own_is_asked_about(quiet, heading, step, shift):
    times = pd.date_range("2025-03-01", periods=12, freq=step, name="time")
    rows = pd.DataFrame({heading: [0.5 + row / 50 for row in range(12)]}, times)
    quiet.send_rows(rows, filename="export.csv").raise_for_status()
    refusal = quiet.send_rows(2 * rows.shift(freq=shift), filename="export.csv")
    assert (refusal.status_code, refusal.json()["codes"]) == (409, ["service.would_replace"])


def test_a_neighbours_settings_under_other_headings_displace_nothing(shared, tmp_path, quiet, told):
    own = compartment(shared, "reference", ["temp_air", "screen_energy"]).set_axis(
        ["Temp", "Energy screen (%)"], axis=1
    )
    files = written(tmp_path, ours=own, theirs=compartment(shared, "sonoma", ["screen_energy"]))
    assert told(hc.read(files, ZONE).log.questions, "columns.which_house")
    replies = [quiet.send_rows(file.read_bytes(), filename=file.name) for file in files]
    assert [reply.status_code for reply in replies] == [200, 409]
    quiet.send_rows(files[1].read_bytes(), filename=files[1].name, new_sensors=True).raise_for_status()
    assert quiet.site().hourly["screen_energy"].tolist() == pytest.approx(own["Energy screen (%)"].tolist())


def test_an_export_of_the_neighbours_site_is_asked_about_whatever_was_said_there(
    shared, tmp_path, quiet, refused
):
    for name, of in (("north", "reference"), ("south", "sonoma")):
        quiet.send_rows(
            compartment(shared, of), name, new_sensors=True, filename=f"{of}.csv"
        ).raise_for_status()
    exports = {name: quiet.get(f"/sites/{name}/readings").text for name in ("north", "south")}
    assert quiet.send_rows(exports["south"]).json()["codes"] == ["service.which_house"]
    with refused("columns.which_house"):
        hc.read(written(tmp_path, **exports))


@pytest.mark.parametrize(("heading", "days_later"), [("Harvest (kg/m²)", 0), ("Yield (kg/m²)", 1)])
def test_farms_names_are_no_cultivars(tmp_path, quiet, heading, days_later):
    dates = pd.date_range("2025-03-01", periods=8, freq="3D", name="date")
    own = pd.DataFrame({"Harvest (kg/m²)": [0.3 + pick / 50 for pick in range(8)]}, dates)
    files = written(tmp_path, smith=own, jones=1.3 * own.set_axis([heading], axis=1).shift(days_later, "D"))
    assert "columns.which_house" in hc.read(files, ZONE).log.withheld["harvest"].codes
    assert [quiet.send_rows(file.read_bytes(), filename=file.name).status_code for file in files] == [
        200,
        409,
    ]


def test_another_sensor_can_be_taken_back(shared, quiet):
    own, other = compartment(shared, "reference"), compartment(shared, "sonoma")
    quiet.send_rows(own, filename="ours.csv")
    alone = quiet.site().hourly
    answer = json.dumps({"files": {"theirs.csv": {"overlap": "sensor"}}})
    first = quiet.send_rows(other, filename="theirs.csv", settings=answer).json()["import"]
    assert not quiet.site().hourly.equals(alone)
    quiet.patch("/sites/north", json={"files": None})
    assert quiet.site().hourly.equals(alone)
    quiet.delete(f"/sites/north/imports/{first}")
    vouching = quiet.send_rows(other[:100], filename="theirs.csv", new_sensors=True).json()["import"]
    quiet.send_rows(other[100:], filename="theirs.csv").raise_for_status()
    assert not quiet.site().hourly.equals(alone)
    quiet.delete(f"/sites/north/imports/{vouching}")
    assert quiet.site().hourly.equals(alone)


@pytest.mark.parametrize(("file", "left"), [("jan.csv", slice(168, None)), ("feb.csv", slice(168))])
def test_what_is_said_of_one_file_reaches_no_other_that_shares_its_columns(shared, quiet, file, left):
    rows = compartment(shared, "reference")
    quiet.send_rows(rows[:168], filename="jan.csv")
    quiet.send_rows(rows[168:], filename="feb.csv")
    quiet.patch("/sites/north", json={"files": {file: {"overlap": "other_house"}}}).raise_for_status()
    assert quiet.site().hourly["temp_air"].tolist() == pytest.approx(rows["temp_air"][left].tolist())
    quiet.patch("/sites/north", json={"files": None})
    assert quiet.site().hourly["temp_air"].tolist() == pytest.approx(rows["temp_air"].tolist())


def test_a_unit_that_was_given_for_one_file_is_not_taken_over_by_a_file_in_another(shared, quiet):
    rows = compartment(shared, "reference", ["temp_air"]).set_axis(["Temp"], axis=1)
    said = json.dumps({"files": {"jan.csv": {"columns": {"Temp": {"unit": "°F"}}}}})
    quiet.send_rows(1.8 * rows[:100] + 32, filename="jan.csv", settings=said).raise_for_status()
    quiet.send_rows(1.8 * rows[100:200] + 32, filename="feb.csv").raise_for_status()
    assert "quantities.unit_changed" in quiet.send_rows(rows[200:], filename="mar.csv").json()["codes"]
    assert quiet.site().hourly["temp_air"].tolist() == pytest.approx(rows["Temp"][:200].tolist())


def test_a_neighbour_that_barely_overlaps_is_asked_about(shared, tmp_path, quiet, refused):
    files = written(
        tmp_path, ours=compartment(shared, "reference")[:150], theirs=compartment(shared, "aicu")[145:]
    )
    with refused("columns.which_house"):
        hc.read(files, ZONE)
    assert [quiet.send_rows(file.read_bytes(), filename=file.name).status_code for file in files] == [
        200,
        409,
    ]


def test_dated_exports_that_end_unfinished_or_span_the_clock_change_are_one_logger(quiet):
    heat = pd.DataFrame(
        {"Heat (kWh/m²)": [2 + day / 10 for day in range(8)]}, pd.date_range("2025-03-01", periods=8)
    )
    for day in range(2, 9):
        rows = heat[day - 2 : day].mul([1, 0.4], axis=0).rename_axis("date")
        quiet.send_rows(rows, filename=f"energy-{day}.csv").raise_for_status()
    assert quiet.site().daily["heat"].tolist()[:-1] == pytest.approx(heat.iloc[:-1, 0].tolist())
    times = (
        pd.date_range("2025-10-25 22:00", periods=6 * 12, freq="5min", tz="UTC")
        .tz_convert(ZONE)
        .tz_localize(None)
    )
    air = pd.DataFrame({"temp_air": [18 + row / 50 for row in range(len(times))]}, times.rename("time"))
    for hour in range(6):
        quiet.send_rows(air[12 * hour : 12 * hour + 12], filename=f"log-{hour}.csv").raise_for_status()
    assert quiet.site().hourly["temp_air"].dropna().tolist() == pytest.approx(
        [18.11 + 0.24 * hour for hour in range(6)]
    )


def test_a_neighbours_climate_does_not_come_in_beside_a_column_that_is_known(shared, quiet):
    other = compartment(shared, "sonoma", ["temp_air", "co2"]).set_axis(
        ["Air temperature (°C)", "co2"], axis=1
    )
    quiet.send_rows(compartment(shared, "reference"), filename="ours.csv")
    quiet.send_rows(other[["co2"]], filename="co2.csv").raise_for_status()
    assert quiet.send_rows(other, filename="theirs.csv").json()["codes"] == ["service.which_house"]
    assert quiet.send_rows(other, filename="theirs.csv", new_sensors=True).json()["new"] == len(other)
    assert quiet.site().log.questions == []
