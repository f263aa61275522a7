import json

import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("paths", "targets"),
    [
        pytest.param(
            ["cucumber-2018/Reference", "cucumber-2018/meteo.csv"],
            ["climate", "heat", "electricity", "harvest"],
            marks=pytest.mark.long,
        ),
        pytest.param(
            ["tomato-2019/Reference", "tomato-2019/Weather.csv"],
            ["climate", "heat", "electricity", "harvest"],
            marks=pytest.mark.long,
        ),
        (["lettuce-2022/Koala", "lettuce-2022/weather.csv"], ["climate"]),
    ],
    ids=["cucumber", "tomato", "lettuce"],
)
def test_a_run_beats_the_baselines_with_honest_bands(shared, hortcast, tmp_path, paths, targets):
    done = hortcast("run", *paths, "--timezone", "Europe/Amsterdam", "--out", tmp_path, cwd=shared / "data")
    assert done.returncode == 0, done.stderr
    assert {path.stem for path in tmp_path.glob("forecast-*")} == {f"forecast-{target}" for target in targets}
    climate = json.loads((tmp_path / "summary.json").read_text())["climate"]
    scores = pd.DataFrame(climate["backtest"]["scores"]).query("model == 'hortcast' and variable != 'joint'")
    assert climate["beats_baseline"]
    assert 0.85 <= scores["coverage_90"].mean() <= 0.95


def test_a_file_that_lost_its_times_is_refused(shared, hortcast, tmp_path):
    paths = ["cucumber-2018/Reference", "damaged/meteo-times-lost.csv"]
    done = hortcast(
        "run", *paths, "--timezone", "Europe/Amsterdam", "--out", tmp_path / "out", cwd=shared / "data"
    )
    assert done.returncode == 2
    assert "meteo-times-lost.csv" in done.stderr
    assert not (tmp_path / "out").exists()
