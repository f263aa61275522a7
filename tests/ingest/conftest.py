import re
import textwrap
from contextlib import contextmanager
from pathlib import PurePath

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.ingest import survey
from hortcast.messages import File, Message


def plainly(value):
    if isinstance(value, list | tuple):
        return [plainly(each) for each in value]
    return value.name if isinstance(value, File | PurePath) else value


def values_within(message):
    for name, value in message.values.items():
        yield name, plainly(value)
        for inner in value if isinstance(value, list) else [value]:
            if isinstance(inner, Message):
                yield from values_within(inner)


@pytest.fixture(scope="session")
def tells():
    """Assert that a message or those within it have a code, remedies and values. Files go by their names."""

    def tells(message, code, /, *remedies, **values):
        assert code in message.codes
        for remedy in remedies:
            assert remedy in message.remedies
        for item in values.items():
            assert item in list(values_within(message))

    return tells


@pytest.fixture(scope="session")
def refused(tells):
    """Expect an ``InputError`` with such a message."""

    @contextmanager
    def refused(code, /, *remedies, **values):
        with pytest.raises(hc.InputError) as error:
            yield error
        tells(error.value.message, code, *remedies, **values)

    return refused


@pytest.fixture(scope="session")
def not_for_a_page():
    """Find options, commands, keys, tables and quoted values of the site file, and the glossary's names."""
    return re.compile(
        r'--\w+|\?\w+=|hortcast inspect|`|\w+_\w+|\[\w+\]|"\w+"|glossary|\bsites?\b', re.I
    ).findall


@pytest.fixture
def write(tmp_path):
    """Write an export, given as text or as a frame, and return its path."""

    def write(content, name="export.csv", encoding="utf-8", **options):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(**options)
        path.write_bytes(textwrap.dedent(content).lstrip("\n").encode(encoding))
        return path

    return write


@pytest.fixture
def read(write):
    """Read one export; keywords are the site file's."""

    def read(content, name="export.csv", timezone="UTC", strict=True, **settings):
        return (hc.read if strict else survey)(write(content, name), timezone, SiteConfig(**settings))

    return read


@pytest.fixture(scope="session")
def climate():
    """Simulated readings on a naive index named Time, with the sun highest at noon."""

    def climate(start="2024-03-13", days=3, step="15min", seed=0):
        times = pd.date_range(start, pd.Timestamp(start) + pd.Timedelta(days=days), freq=step, name="Time")[
            :-1
        ]
        noise = np.random.default_rng(seed).normal(size=(4, len(times)))
        sun = np.clip(-np.cos(2 * np.pi * (times.hour + times.minute / 60).to_numpy() / 24), 0, None)
        columns = {
            "temp_air": 19 + 6 * sun + 0.3 * noise[0],
            "relative_humidity": 84 - 15 * sun + noise[1],
            "co2": 900 + 300 * sun + 20 * noise[2],
            "temp_out": 5 + 7 * sun + 0.3 * noise[3],
            "radiation": 600 * sun,
        }
        return pd.DataFrame(columns, times).round(1)

    return climate


@pytest.fixture(scope="session")
def days():
    """A frame of the given columns, by date."""

    def days(columns, start="2025-03-03", step="D"):
        frame = pd.DataFrame(columns)
        return frame.set_axis(pd.date_range(start, periods=len(frame), freq=step, name="Date"))

    return days
