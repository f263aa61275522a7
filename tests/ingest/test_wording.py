"""The words of the reader's messages, and of the settings' faults, for each medium."""

import pickle
import re
import typing

import pytest
from pydantic import BaseModel

import hortcast as hc
from hortcast.config import SiteConfig, config_from
from hortcast.crop.limits import Limit
from hortcast.messages import API, Reader
from hortcast.messages.catalogue import entries, environment

PAGE, AMERICAN = Reader("page"), Reader("page", fahrenheit=True, feet=True)
TOPICS = ["files", "times", "columns", "quantities", "reading", "quality", "config", "config_keys"]


def literal_words(topic, medium):
    """Each entry's text for a medium, without its values and tags."""
    for name, entry in entries(topic).items():
        source = entry if isinstance(entry, str) else entry.get(medium, entry["text"])
        yield name, " ".join(text for _, kind, text in environment().lex(source) if kind == "data")


@pytest.mark.parametrize("topic", TOPICS)
def test_no_entry_has_a_key_or_an_option_for_a_page(not_for_a_page, topic):
    found = {name: not_for_a_page(words) for name, words in literal_words(topic, "page")}
    assert {name: words for name, words in found.items() if words} == {}


def test_a_time_zone_is_asked_for_as_each_medium_takes_it(read, refused):
    with refused("times.no_zone") as error:
        read("Time,Temp\n2024-03-14 15:00,20\n", timezone=None)
    message = error.value.message
    assert ["--timezone" in words for words in (message, API.words(message))] == [True, False]
    assert "?timezone=" in API.words(message)


def keys_of(model):
    for name, field in model.model_fields.items():
        yield name, model
        for kind in (field.annotation, *typing.get_args(field.annotation)):
            kind = typing.get_args(kind)[0] if typing.get_origin(kind) is typing.Annotated else kind
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                yield from keys_of(kind)


def test_every_key_has_a_name_in_plain_words():
    names = entries("config_keys")
    keys = [*keys_of(SiteConfig), *keys_of(Limit)]
    assert [key for key, model in keys if not {key, f"{model.__name__.lower()}_{key}"} & names.keys()] == []


@pytest.mark.parametrize(
    ("table", "terminal", "page"),
    [
        ({"area_m2": -5}, "area_m2: it must be more than 0, not -5.", "Floor area: it must be more than 0."),
        (
            {"prices": {"peak": {"per_kwh": 0.3}}},
            "prices.peak.between: give this too.",
            "Peak hours: give this too.",
        ),
        (
            {"prices": {"peak": {"per_kwh": 0.3, "between": [7, "late"]}}},
            "prices.peak.between.1: give a whole number, not 'late'.",
            "Peak hours: give a whole number.",
        ),
        (
            {"equipment": {"lamp_w_per_m2": 1000}},
            "equipment.lamp_w_per_m2: it must be at most 600 W/m², not 1000.",
            "Power of the lamps: it must be at most 55.74 W/ft².",
        ),
        (
            {"risks": {"heat_stress": {"above": 90}}},
            "risks.heat_stress: temp_air is in °C, so give a threshold between -40 and 70.",
            "Heat stress: give a threshold between -40 and 158 °F.",
        ),
        (
            {"files": {"a.csv": {"date_order": "ydm"}}},
            "files.a.csv.date_order: it must be 'dmy', 'mdy' or 'ymd', not 'ydm'.",
            "Files “a.csv”, order of day and month: choose one of those on offer.",
        ),
    ],
)
def test_a_fault_in_the_settings_names_its_key_or_its_field(table, terminal, page):
    with pytest.raises(hc.InputError) as error:
        config_from(table)
    assert (error.value.message, AMERICAN.words(error.value.message)) == (terminal, page)


@pytest.mark.parametrize("value", [None, True, -1e-7, 1e30, float("nan"), "x" * 20, [], [1, 2, 3], {"a": 1}])
def test_any_value_of_any_key_is_taken_or_refused_in_plain_words(not_for_a_page, value):
    tables = [value, {"risks": {"cold": dict.fromkeys(Limit.model_fields, value)}}]
    tables += [{key: value} for key in SiteConfig.model_fields]
    tables += [
        {model.__name__.lower().removesuffix("settings"): {key: value}} for key, model in keys_of(SiteConfig)
    ]
    for table in tables:
        try:
            config_from(table)
        except hc.InputError as error:
            message = error.message
        else:
            continue
        assert "config.unusable" not in message.codes
        assert not_for_a_page(re.sub("“.*?”", "", PAGE.words(message))) == []


def test_a_site_keeps_its_messages_between_processes(read):
    log = read("Date,Heat (kWh)\n2024-01-01,900\n2024-01-02,800\n").log
    again = pickle.loads(pickle.dumps(log))
    assert again.withheld["heat"].remedies == log.withheld["heat"].remedies != ()
    assert again.to_dict() == log.to_dict()
