import json

import numpy as np
import pandas as pd

from hortcast.storage.files import write_csv, write_json


def test_text_cannot_become_a_formula_and_numbers_stay_numbers(tmp_path):
    write_csv(tmp_path / "out.csv", pd.DataFrame({"=A1": [-1.5], "name": ["@SUM(1)"], "other": [" +1"]}))
    assert (tmp_path / "out.csv").read_text() == "'=A1,name,other\n-1.5,'@SUM(1),' +1\n"


def test_the_repeated_hour_of_a_clock_change_keeps_its_offsets(tmp_path):
    times = pd.date_range("2024-10-27 00:00Z", periods=2, freq="h").tz_convert("Europe/Amsterdam")
    write_csv(tmp_path / "out.csv", pd.DataFrame({"time": times}))
    assert (tmp_path / "out.csv").read_text().split()[1:] == [
        "2024-10-27T02:00:00+02:00",
        "2024-10-27T02:00:00+01:00",
    ]


def test_json_is_strict(tmp_path):
    write_json(tmp_path / "out.json", {"scores": np.array([1.0, np.nan]), "count": np.int64(2)})
    assert json.loads((tmp_path / "out.json").read_text()) == {"scores": [1.0, None], "count": 2}
