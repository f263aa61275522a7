"""A line of the site file is obeyed or is an error, and every line that a message offers works when pasted."""

import re

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast import InputError
from hortcast.config import SiteConfig, load_config
from hortcast.ingest import reading, survey
from hortcast.ingest.series.batches import batches_of
from hortcast.messages import Reader, Setting

HOURS = pd.date_range("2025-03-03", periods=96, freq="h", name="Time")
WAVE = np.sin(np.arange(96) * np.pi / 12).round(2)
AIR, DAMP = 19 + 3 * WAVE, 80 - 8 * WAVE
DAYS = pd.date_range("2025-03-03", periods=8, name="Date")
WEEKS = pd.date_range("2025-03-03", periods=8, freq="7D", name="Date")
SOME = np.array([1.0, 1.3, 0.9, 1.2, 0.8, 1.1, 1.4, 1.0])


def by_hour(**columns):
    return pd.DataFrame(columns, HOURS)


def table(index, columns):
    return pd.DataFrame(columns, index)


def long(index, key, parts):
    return pd.concat([pd.DataFrame({key: name} | columns, index) for name, columns in parts.items()])


# The exports, and the quantity and its mean once every line that is offered has been pasted.
DOUBTS = {
    "no unit": (table(DAYS, {"Heating": 5000 * SOME}), "heat", 1.0875),
    "gas without a unit": (table(HOURS, {"Total gas used": 1200 + 25.0 * np.arange(96)}), "heat", 1.002),
    "per m² and not per house": (table(DAYS, {"Heating energy (kJ)": 3600 * SOME}), "heat", 1.0875),
    "Wh called kWh": (table(DAYS, {"Electricity (kWh)": 5e6 * SOME}), "electricity", 1.0875),
    "an unnamed meter": (table(DAYS, {"Usage (kWh)": 5000 * SOME}), "electricity", 1.0875),
    "an unnamed circuit": (
        table(DAYS, {"Rail heat (MJ/m²)": 3.6 * SOME, "Zorbex (MJ/m²)": 3.6}),
        "heat",
        2.0875,
    ),
    "two meters": (table(DAYS, {"Heat Zorbex (kWh/m²)": SOME, "Heat Quux (kWh/m²)": 0.5}), "heat", 1.5875),
    "weekly amounts": (table(WEEKS, {"Heat (kWh/m²)": 7 * SOME}), "heat", 1.0875),
    "per plant": (table(WEEKS, {"Yield (g/plant)": 400 * SOME}), "harvest", 1.0875),
    "per plot": (table(WEEKS, {"Yield (g/plot)": 2500 * SOME}), "harvest", 1.0875),
    "rising picks": (table(WEEKS, {"Yield (kg/m²)": SOME.cumsum() / 4}), "harvest", 1.0875 / 4),
    "a weight": (table(WEEKS, {"Weight (kg/m²)": SOME}), "harvest", 1.0875),
    "two harvests": (table(WEEKS, {"Yield (kg/m²)": SOME, "Zorbex yield (kg/m²)": 0.4}), "harvest", 1.0875),
    "plots under a strange name": (
        long(WEEKS, "Zorbex", {"x": {"Yield (kg/m²)": SOME}, "y": {"Yield (kg/m²)": SOME + 1}}),
        "harvest",
        1.5875,
    ),
    "plots without a name": (
        pd.concat([table(WEEKS, {"Yield (kg/m²)": SOME + n}) for n in (0, 1)]),
        "harvest",
        1.5875,
    ),
    "an unnamed temperature": (by_hour(field0=900 + AIR, field1=AIR), "temp_air", 19),
    "an unnamed temperature in °F": (by_hour(field1=AIR * 1.8 + 32), "temp_air", 19),
    "a strange probe": (by_hour(Res2Temp=AIR), "temp_air", 19),
    "tenths": (by_hour(Temp=(10 * AIR).round()), "temp_air", 19),
    "humidity in tenths": (by_hour(RH=10 * DAMP), "relative_humidity", 80),
    "probes far apart": (by_hour(Temp1=AIR, Temp2=AIR - 12), "temp_air", 19),
    "devices far apart": (
        long(HOURS, "Device", {"a1": {"Temp": AIR}, "b2": {"Temp": AIR + 12}}),
        "temp_air",
        19,
    ),
    "compartments": (long(HOURS, "House", {"1": {"Temp": AIR}, "2": {"Temp": AIR + 1}}), "temp_air", 19),
    "a wrong deficit": (by_hour(Temp=AIR, RH=DAMP, HumDef=12.0), "temp_air", 19),
    "°F, then °C": ([by_hour(Temp=AIR * 1.8 + 32)[:48], by_hour(Temp=AIR)[48:]], "temp_air", 19),
    "kWh, then Wh": (
        [table(DAYS, {"Heat (kWh)": 5000 * SOME})[:4], table(DAYS, {"Heat (kWh)": 5e6 * SOME})[4:]],
        "heat",
        1.0875,
    ),
    "day or month": ("Date,Heat (kWh/m²)\n01/04/2024,1\n02/04/2024,2\n", "heat", 1.5),
}
# Where the values fit several units, the line has a blank, which the user fills in.
BLANKS = {"no unit": "kWh", "gas without a unit": "m³", "Wh called kWh": "Wh"}
ASSUMPTIONS = {"quantities.unit_assumed", "quantities.partly_known", "columns.place_assumed"}


def offered(exports, settings):
    """The site, if it can be read, and the lines that the messages offer to settle what is withheld or unused."""
    try:
        site = survey(exports, config=settings)
    except InputError as error:
        return None, lines_of([error.message])
    asked = site.log.problems + site.log.questions
    return site, lines_of([message for message in asked if not ASSUMPTIONS & set(message.codes)])


def lines_of(messages):
    lines = [line.strip() for message in messages for line in message.splitlines() if line.startswith("    ")]
    assert lines == [remedy.line for message in messages for remedy in message.remedies]
    return lines


@pytest.mark.parametrize("ending", ["", '[prices]\ncurrency = "EUR"\n'])
@pytest.mark.parametrize("case", DOUBTS)
def test_every_offered_line_works_when_pasted(write, tmp_path, case, ending):
    content, quantity, expected = DOUBTS[case]
    for number, part in enumerate(content if isinstance(content, list) else [content]):
        write(part, f"exports/part{number}.csv")
    top, end, rounds = ['timezone = "UTC"'], [], 0
    while True:
        settings = write("\n".join([*top, ending, *end]), "settings.toml")
        site, lines = offered(tmp_path / "exports", settings)
        if not lines:
            break
        rounds += 1
        assert rounds <= 2, lines
        for line in dict.fromkeys(lines):
            line = line.replace('unit = ""', f'unit = "{BLANKS.get(case, "")}"')
            (end if line.startswith(("columns.", "files.")) else top).append(line)
    assert rounds > 0
    assert (site.log.problems, site.log.withheld) == ([], {})
    frame = (
        site.harvests
        if quantity == "harvest"
        else site.daily
        if quantity in ("heat", "electricity")
        else site.hourly
    )
    assert frame[quantity].mean() == pytest.approx(expected, rel=0.002)


@pytest.mark.parametrize(
    "heading", ["Zorbex (kWh)", "Export T1 kWh", "Zorbex (m³)", "Zorbex (%)", "Zorbex usage"]
)
def test_no_column_of_another_dimension_is_offered_as_a_temperature(read, heading):
    for question in read(table(HOURS, {heading: AIR})).log.questions:
        assert "quantities.no_inside_temperature" not in question.codes
        assert not any("temp_air" in remedy.line for remedy in question.remedies)


def test_each_column_that_may_be_the_temperature_has_a_setting(read):
    (question,) = read(by_hour(field1=AIR, field2=AIR + 1)).log.questions
    assert question.remedies == (
        Setting(("columns", "field1"), {"quantity": "temp_air", "unit": "°C"}, assumed={"unit": "°C"}),
        Setting(("columns", "field2"), "keep"),
    )


def test_either_setting_for_small_plots_settles_them(write):
    plots = write(long(WEEKS, "Plot", {name: {"Yield (kg)": 2.5 * SOME} for name in "12"}))
    top = 'timezone = "UTC"\narea_m2 = 500\n'
    question = hc.read(plots, config=write(top, "settings.toml")).log.withheld["harvest"]
    sites = [hc.read(plots, config=write(top + each.line, "settings.toml")) for each in question.remedies]
    assert [site.harvests["harvest"][0] for site in sites] == pytest.approx([0.01, 1])


def test_the_setting_for_mapped_harvests_keeps_what_was_stated(read):
    frame = table(WEEKS, {"Yield": SOME, "Harvest": SOME + 1})
    columns = {name: {"quantity": "harvest", "unit": "kg/m²"} for name in frame}
    (setting,) = read(frame, columns=columns).log.withheld["harvest"].remedies
    settled = read(frame, columns=columns | {setting.key[1]: setting.example})
    assert settled.harvests["harvest"].tolist() == pytest.approx(2 * SOME + 1)


@pytest.mark.parametrize("case", DOUBTS)
def test_a_page_shows_no_folder_key_or_option(write, tmp_path, not_for_a_page, case):
    content = DOUBTS[case][0]
    for number, part in enumerate(content if isinstance(content, list) else [content]):
        write(part, f"exports/part{number}.csv")
    try:
        log = survey(tmp_path / "exports", "UTC").log
        messages = [*log.problems, *log.questions, *log.notes, *(entry.detail for entry in log.columns)]
    except InputError as error:
        messages = [error.message]
    text = " ".join(map(Reader("page").words, messages))
    assert "exports/" not in text
    assert not_for_a_page(re.sub("“.*?”", "", text)) == []


@pytest.mark.parametrize(
    ("settings", "code", "values"),
    [
        ({"columns": {"Humidty": "ignore"}}, "reading.idle_column", {"near": "Humidity"}),
        ({"columns": {"Zorbex": "co2"}}, "reading.idle_column", {"column": "Zorbex", "pattern": ""}),
        ({"files": {"exprt.csv": {"decimal": ","}}}, "reading.idle_files", {"near": "export.csv"}),
        (
            {"files": {"export.csv": {"columns": {"Zorbex": "co2"}}}},
            "reading.idle_column",
            {"pattern": "export.csv"},
        ),
        ({"time_column": "Stamp"}, "reading.idle_column", {"column": "Stamp"}),
        ({"columns": {"Note": "co2"}}, "columns.mapped_text", {"column": "Note"}),
        ({"columns": {"Time": "co2"}}, "columns.mapped_time", {"column": "Time"}),
        ({"columns": {"Temp": {"cumulative": True}}}, "columns.idle_key", {"key": "cumulative"}),
        ({"columns": {"Temp": {"cultivar": "Gina"}}}, "columns.idle_key", {"key": "cultivar"}),
    ],
)
def test_a_line_that_cannot_be_obeyed_is_an_error(read, settings, code, values, refused):
    with refused(code, **values):
        read(by_hour(Temp=AIR, Humidity=DAMP, Note="ok"), **settings)


def test_a_stated_unit_or_running_total_is_not_second_guessed(read):
    assert read(
        by_hour(RH=0.8 + WAVE / 10), columns={"RH": {"unit": "%"}}
    ).hourly.mean().item() == pytest.approx(0.8)
    rising = table(DAYS, {"Heat (kWh/m²)": [1, 2, 0.2, 1, 0.1, 0.9, 0.3, 0.4]})
    assert read(rising, columns={"Heat": {"cumulative": True}}).daily["heat"].iloc[0] == 1
    tiny = read(table(DAYS, {"Heat": SOME / 500}), columns={"Heat": {"unit": "kWh/m²"}})
    assert tiny.daily["heat"].iloc[0] == 0.002
    assert "quantities.too_little" in tiny.log.questions[0].codes


MANY = {
    "probes": by_hour(Temp1=AIR, Temp2=AIR + 1, Temp3=AIR + 3, RH=DAMP),
    "circuits": table(
        DAYS, {f"{name} heat (kWh/m²)": SOME * n for n, name in ((1, "Rail"), (0.3, "Crop"), (0.1, "Gable"))}
    ),
    "a total": table(DAYS, {"Heat 1 (kWh/m²)": SOME, "Heat 2 (kWh/m²)": 0.5, "Heat (kWh/m²)": SOME + 0.5}),
    "tariffs": table(DAYS, {"Electricity peak (kWh/m²)": SOME, "Electricity off-peak (kWh/m²)": 0.5}),
    "classes": table(WEEKS, {"Class I (kg/m²)": SOME, "Class II (kg/m²)": 0.2, "Waste (kg/m²)": 0.1}),
    "cultivars": table(WEEKS, {"Gina yield (kg/m²)": SOME, "Roma yield (kg/m²)": 0.7}),
}


@pytest.mark.parametrize("case", MANY)
def test_mapping_one_column_never_drops_another(read, case):
    plain = read(MANY[case])
    quantities = {entry.column: entry.name for entry in plain.log.columns if entry.name not in ("", "time")}
    assert quantities
    for column in MANY[case]:
        mapped = read(MANY[case], columns={column: quantities.get(column, next(iter(quantities.values())))})
        for part in ("hourly", "daily", "harvests"):
            pd.testing.assert_frame_equal(getattr(mapped, part), getattr(plain, part))


def test_a_mapped_column_joins_those_that_are_known_by_name(read):
    assert read(
        by_hour(Temp=AIR, Zorbex=AIR + 2), columns={"Zorbex": "temp_air"}
    ).hourly.mean().item() == pytest.approx(20)
    meters = table(DAYS, {"Rail heat (kWh/m²)": 1.5, "Zorbex (kWh/m²)": SOME})
    assert read(meters, columns={"Zorbex": "heat"}).daily["heat"].tolist() == pytest.approx(SOME + 1.5)


def test_a_place_in_a_compartment_is_no_compartment(read):
    frame = table(HOURS, {"Afd 7 temp afd Mid": AIR, "Afd 7 CO2": 700 + AIR, "Zorbex afd Oost": DAMP})
    site = read(frame, compartment="7", columns={"Zorbex afd Oost": "relative_humidity"})
    assert site.hourly.mean().tolist() == pytest.approx([19, 80, 719])


def test_frames_obey_the_site_file(refused):
    hourly = by_hour(
        temp_air=AIR * 1.8 + 32,
        Zorbex=DAMP,
        Temperature=5.0,
        spare=1.0,
        co2=np.where(WAVE > 0, 777, 500 + AIR),
    )
    columns = {
        "temp_air": {"unit": "°F"},
        "Zorbex": "relative_humidity",
        "spare": "ignore",
        "heat": {"unit": "kWh"},
    }
    config = SiteConfig(timezone="Asia/Seoul", area_m2=1000, missing=[777], columns=columns)
    site = hc.Site.from_frames(
        hourly, table(DAYS, {"heat": 1000 * SOME}), table(WEEKS, {"harvest": SOME}), config=config
    )
    assert (site.timezone, site.hourly.index[0].hour) == ("Asia/Seoul", 15)
    assert list(site.hourly) == ["temp_air", "relative_humidity", "co2", "Temperature"]
    assert site.hourly.mean().tolist()[:2] == pytest.approx([19, 80])
    assert site.hourly["co2"].max() < 600
    assert site.daily["heat"].dropna().tolist() == pytest.approx(SOME)
    assert site.harvests["harvest"].tolist() == pytest.approx(SOME)
    assert (
        hc.Site.from_frames(hourly[["co2"]], config=SiteConfig(timezone="Asia/Seoul")).timezone
        == "Asia/Seoul"
    )
    with refused("reading.idle_column", column="Zorbex"):
        hc.Site.from_frames(hourly[["co2"]], config=SiteConfig(columns={"Zorbex": "co2"}))


def test_a_line_that_is_given_twice_is_named_so(write, refused):
    with refused("config.set_twice"):
        load_config(write('columns."T" = "temp_air"\ncolumns."T" = "keep"', "site.toml"))


def long_table(*names, key="name"):
    times = pd.date_range("2026-02-02", periods=72, freq="h")
    rows = [f"{time},{name},{10 + number}" for time in times for number, name in enumerate(names)]
    return "\n".join([f"Time,{key},value", *rows])


AS_ELECTRICITY = {"value": {"quantity": "electricity", "unit": "kWh"}}


@pytest.mark.parametrize("key", ["name", "sensor"])
def test_a_mapped_value_column_does_not_add_gas_to_electricity(read, refused, key):
    table = long_table("electricity", "gas", key=key)
    gas = "value gas" if key == "name" else "value sensor gas"
    with refused("columns.mapped_as_one", Setting(("columns", gas), "keep"), series=[gas]) as error:
        read(table, columns=AS_ELECTRICITY, area_m2=1000)
    assert gas in str(error.value)
    site = read(table, columns=AS_ELECTRICITY | {gas: "keep"}, area_m2=1000)
    assert site.daily["electricity"].tolist() == pytest.approx([0.24] * 3)


def test_a_mapped_value_column_holds_for_series_that_agree_with_it(read):
    site = read(long_table("electricity lamps", "electricity pumps"), columns=AS_ELECTRICITY, area_m2=1000)
    assert site.daily["electricity"].tolist() == pytest.approx([0.504] * 3)
    probes = read(long_table("a1", "b2", key="sensor"), columns={"value": "temp_air"})
    assert probes.hourly["temp_air"].iloc[0] == 10.5


def test_a_mapped_value_column_is_judged_over_all_files_and_batches(write, refused, tells):
    config = SiteConfig(timezone="UTC", columns=AS_ELECTRICITY, area_m2=1000)
    files = [write(long_table(name), f"{number}.csv") for number, name in enumerate(["electricity", "gas"])]
    with refused("columns.mapped_as_one", series=["value gas"]):
        hc.read(files, config=config)
    batches = [batch for file in files for batch in batches_of(reading.Reader(config).series([file])[0])]
    tells(reading.join_batches(batches, "UTC", config).log.problems[0], "columns.mapped_as_one")
