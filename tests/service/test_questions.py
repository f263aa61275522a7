"""Questions as the pages put them, answered with the controls that the pages hold."""

import html
import io
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import ColumnSettings, FileSettings, config_from
from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES
from hortcast.ingest.text import units
from hortcast.messages import Message, Setting
from hortcast.service.pages.fields import fields_for, patch_of
from hortcast.service.pages.scopes import named_like
from hortcast.service.pages.unit_lists import MEASURES, units_by_quantity
from hortcast.steering.unnamed_settings import unnamed_settings

pytestmark = pytest.mark.usefixtures("without_replays")
SCRIPT = {"Accept": "text/html", "X-Requested-With": "hortcast"}


class Form(HTMLParser):
    """The first form that takes an answer, filled in as the script would."""

    def __init__(self, text):
        super().__init__()
        self.options, self.values, self.siblings, self.shared, self.open = {}, {}, [], set(), set()
        found = re.search(r"<form[^>]* data-(?:all|answer)\b.*?</form>", text, re.DOTALL)
        self.feed(found[0] if found else "")

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if given.get("name", "").startswith("["):
            self.key = tuple(json.loads(given["name"]))
            self.options[self.key], self.values[self.key] = [], given.get("value") or None
            self.shared |= {self.key} if "data-siblings" in given else set()
            self.open |= {self.key} if "required" in given else set()
        elif tag == "option" and given["value"]:
            self.options[self.key].append(value := json.loads(given["value"]))
            self.values[self.key] = value if "selected" in given else self.values[self.key]
        elif "data-sibling" in given:
            self.siblings.append(tuple(json.loads(given["value"])))

    def patch(self, **chosen):
        values = {}
        for key, value in self.values.items():
            value = chosen.pop(key[-1] if key else "whole", value)
            assert value is not None or key not in self.open
            assert value is None or value in (self.options[key] or [value])
            if not key:
                return value
            keys = [(*column, key[-1]) for column in self.siblings] if key in self.shared else [key]
            values |= dict.fromkeys(keys, value) if value is not None else {}
        assert not chosen
        return patch_of(values)


def words(text):
    return html.unescape(" ".join(re.sub("<[^>]*>", " ", text).split()))


def question(service, tab="setup"):
    text = service.get(f"/sites/north/{tab}", headers={"Accept": "text/html"}).text
    found = re.search(r"<h2[^>]*>((?:A question|Question \d).*?)</section>", text, re.DOTALL)
    return (words(found[1].partition("<form")[0]), Form(found[1])) if found else (None, None)


def patch(service, changes, **query):
    return service.patch("/sites/north", json=changes, params=query, headers=SCRIPT)


def settings(service):
    return service.get("/sites/north").json()["settings"]


def refusal(service, content, filename, **query):
    query = {"filename": filename, "timezone": "Europe/Amsterdam"} | query
    return service.post("/sites/north/readings", params=query, content=content, headers=SCRIPT)


def test_a_trial_is_read_by_one_answer_at_a_time_and_each_is_shown_first(service, trial, tmp_path):
    for name, content in trial.items():
        service.send_rows(content, filename=name).raise_for_status()
        (tmp_path / "exports").mkdir(exist_ok=True)
        (tmp_path / "exports" / name).write_text(content)
    steps = [
        ("Yield class 1", {"unit": "g/plot"}, "the area of a plot is asked for next"),
        ("the area of one", {"plot_m2": "2,5"}, "another question comes first"),
        ("what does it tell apart", {}, "Harvest: 0.29 kg/m² a pick"),
        ("heat.csv", {"unit": "kJ/m²"}, "Heat: 0.90 kWh/m² a day"),
    ]
    for asked, chosen, shown in steps:
        text, form = question(service)
        assert asked in text
        assert len(form.values) <= 2
        assert all(form.values[key] is None for key in form.values if key[-1] == "unit")
        before = settings(service)
        assert shown in words(patch(service, form.patch(**chosen), preview=True).text)
        assert settings(service) == before
        patch(service, form.patch(**chosen)).raise_for_status()
    assert question(service)[0] is None
    page = service.get("/sites/north/setup").text
    assert page.count('class="column"') == 5
    assert page.count('class="answer"') == 4
    (tmp_path / "site.toml").write_text(service.get("/sites/north/site.toml").text)
    site = hc.read(tmp_path / "exports", config=tmp_path / "site.toml")
    assert (site.daily["heat"].mean(), site.log.questions) == (pytest.approx(0.9), [])


@pytest.mark.parametrize("kind", ["plot", "class", "cultivar", "sensor"])
def test_a_label_is_not_asked_about_again(service, trial, kind):
    picks = pd.read_csv(io.StringIO(trial["picks.csv"])).iloc[:, :3]
    picks = picks.set_axis(["Date", "Label", "Yield (g/m²)"], axis=1).to_csv(index=False)
    service.send_rows(picks, filename="picks.csv")
    text, form = question(service)
    assert "tell apart" in text
    patch(service, form.patch(quantity=kind)).raise_for_status()
    service.send_rows(picks.replace("2025-01", "2024-12"), filename="picks.csv").raise_for_status()
    assert "tell apart" not in service.get("/sites/north/setup").text


def test_an_answer_can_be_taken_back_and_previews_are_in_the_readers_units(service, trial):
    for name in ("climate.csv", "heat.csv"):
        service.send_rows(trial[name], filename=name)
    answer = question(service)[1].patch(unit="kJ/m²")
    given = service.patch("/sites/north?preview=true", json=answer).json()
    assert given["quantities"]["heat"]["mean"] == pytest.approx(0.9)
    assert (given["quantities"]["heat"]["per"], given["questions"]) == ("day", [])
    service.cookies["hortcast-area"] = "ft2"
    assert "0.084 kWh/ft² a day" in words(patch(service, answer, preview=True).text)
    patch(service, answer)
    assert question(service)[0] is None
    (undo,) = re.findall("data-undo='(.*?)'", service.get("/sites/north/setup").text)
    patch(service, json.loads(undo))
    assert "columns" not in settings(service)
    assert "heat.csv" in question(service)[0]
    paths = service.get("/openapi.json").json()["paths"]
    for path, method in (("", "patch"), ("/readings", "post"), ("/prices", "put")):
        assert "preview" in [each["name"] for each in paths[f"/sites/{{name}}{path}"][method]["parameters"]]


def test_change_alters_one_column_of_two_with_a_heading(service, greenhouse):
    rows = greenhouse.rows(0, 72).iloc[:, :1].set_axis(["Temperature (°C)"], axis=1)
    service.send_rows(rows, filename="east.csv")
    service.send_rows(rows + 0.3, filename="west.csv", new_sensors=True)
    _, west = re.findall('data-fetches="(.*?)"', service.get("/sites/north/setup").text)
    form = Form(service.get(f"/sites/north/{html.unescape(west)}").text)
    patch(service, form.patch(quantity="temp_leaf"))
    assert settings(service)["files"] == {
        "west.csv": {"columns": {"Temperature (°C)": {"quantity": "temp_leaf"}}}
    }
    read = service.patch("/sites/north?preview=true", json={}).json()["quantities"]
    assert read["temp_leaf"]["mean"] - read["temp_air"]["mean"] == pytest.approx(0.3, abs=0.01)


def test_an_answer_on_a_files_form_holds_for_its_like_and_is_not_kept_without_it(service, greenhouse):
    rows = greenhouse.rows(0, 20).iloc[:, :2].shift(21, "D")
    greenhouse.now += pd.Timedelta(days=200)
    content = rows.to_csv(date_format="%d/%m/%Y %H:%M")
    form = Form(refusal(service, content, "week [5].csv").text)
    for order, dates in (("dmy", "3 February 2025"), ("mdy", "2 March 2025")):
        answer = json.dumps(form.patch(date_order=order))
        assert dates in refusal(service, content, "week [5].csv", settings=answer, preview=True).text
    assert service.get("/sites").json() == []
    refusal(service, content, "week [5].csv", settings=answer).raise_for_status()
    config = config_from(settings(service))
    assert [config.for_file(Path(name)).date_order for name in ("week [16].csv", "week 5.csv")] == [
        "mdy",
        None,
    ]
    assert "No export of this house" not in service.get("/sites/north/setup").text
    service.delete("/sites/north/imports/1")
    assert "No export of this house" in service.get("/sites/north/setup").text


@pytest.mark.parametrize(
    ("name", "like", "unlike"),
    [
        ("20250301.csv", "20250308.csv", "weather.csv"),
        ("log?*1.v2.csv", "log?*22.v2.csv", "logxy1.v2.csv"),
        ("export.001", "export.002", "other.001"),
        ("x" * 56 + ".csv", "x" * 70 + ".csv", "x.csv"),
    ],
)
def test_a_pattern_fits_the_files_that_are_named_alike(name, like, unlike):
    config = config_from({"files": {named_like(name): {}}})
    assert [bool(config.patterns_for(Path(each))) for each in (name, like, unlike)] == [True, True, False]


def test_a_file_that_may_be_another_houses_has_three_answers(service, greenhouse):
    rows = greenhouse.rows(0, 96).iloc[:, :2]
    service.send_rows(rows, filename="north.csv")
    other = pd.DataFrame(np.roll(rows.to_numpy(), 150, axis=0) + 3, rows.index, rows.columns)
    text = refusal(service, other.to_csv(), "south.csv").text
    assert re.findall(r'<button[^>]* name="(\w+)"(?: value="(\w+)")?', text) == [
        ("allow", "new_sensors"), ("allow", "corrects"), ("elsewhere", "")
    ]  # fmt: skip


def test_what_was_asked_while_a_file_was_read_is_on_the_page_until_it_is_answered(service, greenhouse):
    rows = greenhouse.rows(0, 72).iloc[:, :2]
    service.send_rows(rows, filename="north.csv")
    station = pd.DataFrame(
        {"Temperature (°C)": rows.iloc[:, 0] - 14, "Wind speed (m/s)": rows.iloc[:, 1] / 20}
    )
    service.send_rows(station, filename="mast.csv").raise_for_status()
    text, form = question(service)
    assert "taken as outside" in text
    assert form.patch() == {"files": {"mast.csv": {"place": "outside"}}}
    assert "Outside temperature: " in patch(service, form.patch(), preview=True).text
    patch(service, form.patch())
    assert question(service)[0] is None


def test_of_several_candidates_one_is_chosen_in_one_list(service, greenhouse):
    air = greenhouse.rows(0, 72).iloc[:, 0]
    service.send_rows(pd.DataFrame({f"Zq{number}": air + 5 * number for number in range(4)}))
    _, form = question(service)
    assert list(form.values) == [()]
    patch(service, form.patch())
    assert [each["quantity"] for each in settings(service)["columns"].values()] == ["temp_air"] + 3 * ["keep"]


SETTINGS = [
    Setting(("timezone",), "Europe/Amsterdam"),
    Setting(("encoding",), "shift_jis"),
    Setting(("date_order",), "dmy"),
    Setting(("decimal",), ","),
    Setting(("time_column",), "A", assumed=["A", "B"]),
    *(Setting((key,), 2.5) for key in ("area_m2", "plot_m2", "plants_per_m2")),
    Setting(("files", "a.csv", "timezone"), "Etc/GMT-1", assumed="Etc/GMT-1"),
    Setting(("files", "a.csv", "time_marks"), "end"),
    Setting(("files", "a.csv", "place"), "inside", assumed="outside"),
    Setting(("files", "a.csv", "overlap"), "other_house"),
    Setting(("files", "a.csv", "ignore"), True),
    Setting(("files", "a.csv", "columns", "T"), {"quantity": "temp_air", "unit": "°F"}),
    Setting(("columns", "T"), "plot"),
    Setting(("columns", "T"), {"quantity": "harvest", "combine": "mean"}),
    Setting(("columns", "T"), {"quantity": "harvest", "cumulative": True}),
    Setting(("prices", "column"), "A", assumed=["A", "B"]),
    Setting(("prices", "area"), "DK1", assumed=["DK1", "DK2"]),
    Setting(("prices", "sequence"), 2),
    Setting(("prices", "file_unit"), "DKK/MWh"),
    Setting(("prices", "file_timezone"), "CET"),
]


@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: ".".join(setting.key))
def test_every_setting_has_a_control_whose_every_option_is_taken(setting):
    fields = fields_for(Message("common.off", setting))
    assert fields
    for field in fields:
        assert field.key[: len(setting.key)] == setting.key
        for value in [value for value, _ in field.options[:80]] or ["2,5"]:
            config_from(patch_of({field.key: value}))


def test_those_are_all_the_settings_that_the_readers_offer():
    source = " ".join(path.read_text("utf-8") for path in Path(hc.ingest.__file__).parent.rglob("*.py"))
    keys = re.findall(r'Setting\(\s*\((?:[^()]*, )?"(\w+)",?\)', source)
    assert len(keys) > 10
    assert set(keys) <= {setting.key[-1] for setting in SETTINGS}


def test_every_key_on_reading_can_be_seen_and_taken_back(service):
    file = {
        "timezone": "UTC+1",
        "encoding": "latin-1",
        "date_order": "dmy",
        "decimal": ",",
        "time_column": "A",
    }
    file |= {"time_marks": "end", "missing": [9], "place": "inside", "overlap": "sensor", "ignore": True}
    column = {
        "quantity": "harvest",
        "unit": "g/10 plants",
        "cumulative": False,
        "cultivar": "<b>",
        "combine": "sum",
    }
    assert ({*file, "columns"}, set(column)) == (
        set(FileSettings.model_fields),
        set(ColumnSettings.model_fields),
    )
    service.patch(
        "/sites/north", json={"files": {"<i>": file | {"columns": {"<u>": column}}}}
    ).raise_for_status()
    page = service.get("/sites/north/setup").text
    assert not re.search("<[biu]>", page)
    for undo in re.findall("data-undo='(.*?)'", page):
        patch(service, json.loads(undo)).raise_for_status()
    assert settings(service) == {}


def test_the_units_on_offer_are_those_that_the_reader_knows():
    offered, parsed = units_by_quantity(), list(map(units.parse, MEASURES))
    assert {"kJ/m²", "kWh", "m³"} <= set(offered["heat"])
    assert "g/plot" in offered["harvest"]
    assert all(offered[name] for name in QUANTITIES)
    known = {
        (dimension, size) for _, dimension, size in units._BASES if dimension not in ("other", "humidity")
    }
    assert known <= {(unit.dimension, unit.size) for unit in parsed}


@pytest.mark.parametrize(
    ("heading", "rows", "chosen"),
    [
        ("Retail (EUR/kWh);Trade (EUR/kWh)", "0.31;0.12", {"column": "Trade (EUR/kWh)"}),
        ("Price", "120.5", {"file_unit": "EUR/MWh"}),
        ("Sequence;Price (EUR/MWh)", "2;120.5", {"sequence": 2}),
    ],
)
def test_a_file_of_prices_is_asked_about_beside_its_drop_zone(service, greenhouse, heading, rows, chosen):
    service.send_rows(greenhouse.rows(0, 9 * 24).iloc[:, :2])
    hours = pd.date_range(greenhouse.now, periods=12, freq="h")
    content = f"Time;{heading}\n" + "".join(f"{hour.isoformat()};{rows}\n" for hour in hours)

    def put(**query):
        return service.put("/sites/north/prices", content=content, params=query, headers=SCRIPT)

    answer = json.dumps(Form(put().text).patch(**chosen))
    assert "0.12" in put(settings=answer, preview=True).text
    assert ("prices" in settings(service), service.get("/sites/north/prices").json()["prices"]) == (False, [])
    assert put(settings=answer).json()["prices"][0]["price"] == pytest.approx(0.12, abs=0.001)
    assert settings(service)["prices"] == chosen


@pytest.mark.parametrize(
    ("key", "text", "number"),
    [
        *(
            (("area_m2",), text, 10_000)
            for text in ("10.000", "10,000", "10 000", "10\u202f000", "10'000", "1e4")
        ),
        (("area_m2",), "25.400", 25_400),
        (("area_m2",), "1.234,5", 1234.5),
        (("area_m2",), "96,5", 96.5),
        (("prices", "gas_per_m3"), "0,35", 0.35),
        (("prices", "gas_per_m3"), "€ 1,250", 1.25),
        (("prices", "electricity_per_kwh"), "0.125", 0.125),
        (("plot_m2",), ",5", 0.5),
    ],
)
def test_numbers_are_read_as_people_type_them(key, text, number):
    read = config_from(patch_of({key: text}))
    assert getattr(read.prices if key[1:] else read, key[-1]) == number


def test_a_number_that_may_be_either_of_two_is_asked_about():
    assert config_from({"prices": {"currency": "KRW", "gas_per_m3": "1,250"}}).prices.gas_per_m3 == 1250
    for table, code in (
        ({"area_m2": "45.250"}, "config.open_number"),
        ({"prices": {"currency": "XYZ", "gas_per_m3": "1,250"}}, "config.open_number"),
        ({"risks": {"cold": {"below": "1.500"}}}, "config.open_number"),
        *(({"area_m2": text}, "config.no_number") for text in ("2 ha", "1.2.3", "", "nan", "1,23,4")),
    ):
        with pytest.raises(InputError) as raised:
            config_from(table)
        assert code in raised.value.message.codes


def test_a_page_doubts_unlikely_numbers_and_converts_the_readers_units(service):
    service.patch("/sites/north", json={"crop": "tomato"})
    typed = {"area_m2": "10", "prices": {"electricity_per_kwh": "35", "co2_per_kg": "0"}}
    doubt = patch(service, typed)
    assert (doubt.status_code, doubt.text.count("is unusually"), settings(service)) == (
        409,
        2,
        {"crop": "tomato"},
    )
    patch(service, typed, confirmed=True).raise_for_status()
    assert settings(service)["area_m2"] == 10
    service.cookies["hortcast-degrees"] = "F"
    patch(service, {"risks": {"cold": {"below": "54,5"}}}).raise_for_status()
    assert settings(service)["risks"] == {"cold": {"below": 12.5}}


def test_a_column_that_may_be_a_setting_is_asked_about_where_advice_is_given(service, greenhouse, tmp_path):
    rows = greenhouse.rows(0, 9 * 24).iloc[:, :2]
    is_day = rows.index.hour.isin(range(6, 18))
    rows = rows.assign(Zq1=np.where(is_day, 20, 17), Zq2=100 * is_day, Zq3=rows.iloc[:, 0] * 13)
    service.send_rows(rows)
    (tmp_path / "north.csv").write_text(rows.to_csv())
    site = hc.read(tmp_path / "north.csv", greenhouse.zone)
    remedies = [(each.key, each.example) for note in unnamed_settings(site) for each in note.remedies]
    assert remedies == [(("columns", "Zq2"), "lamps"), (("columns", "Zq1"), "setpoint_heating")]
    assert set(unnamed_settings(site)) <= set(hc.advise(site).notes)
    with pytest.raises(InputError, match="Zq2"):
        hc.what_if(site, {"less": "lamps -2 h"})

    assert question(service)[0] is None
    for column, chosen in (("Zq2", {}), ("Zq1", {"quantity": "keep"})):
        text, form = question(service, "plans")
        assert column in text
        patch(service, form.patch(**chosen)).raise_for_status()
    assert question(service, "plans")[0] is None
    assert "Lamp hours" in service.get("/sites/north/plans").text
