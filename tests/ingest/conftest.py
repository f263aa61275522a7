import textwrap

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig
from hortcast.ingest import survey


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
