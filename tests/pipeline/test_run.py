import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.evaluation.own_backtests import MODEL, Fits, climate_backtest
from hortcast.glossary import WEATHER
from hortcast.pipeline.run import run
from hortcast.simulate.demo import TIMEZONE, demo_site, write_exports

TARGETS = ("climate", "heat", "electricity", "harvest")
QUANTILES = ["q05", "q25", "q50", "q75", "q95"]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    clock = "pd.Timestamp.now = lambda zone: pd.Timestamp('2025-04-23 00:10+02:00').tz_convert(zone)"
    script = f"import pandas as pd; {clock}; from hortcast.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, "demo", "--out", out], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    assert "Warning" not in done.stderr
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("target", TARGETS)
def test_the_demo_writes_every_forecast_backtest_and_model(demo, target):
    forecast, backtest = (pd.read_csv(demo / f"{kind}-{target}.csv") for kind in ("forecast", "backtest"))
    assert list(forecast) == ["time", "variable", *QUANTILES]
    assert list(backtest) == ["origin", "time", "variable", *QUANTILES, "measured"]
    assert forecast["time"][0] == "2025-04-23T00:00:00+02:00"
    assert (np.diff(forecast[QUANTILES]) >= 0).all()
    assert hc.load(demo / "models" / target).target == target


def test_the_summary_agrees_with_the_backtest_file(demo):
    summary = json.loads((demo / "summary.json").read_text())
    scores = pd.DataFrame(summary["climate"]["backtest"]["scores"]).set_index(["model", "variable"])
    assert scores["outcomes"].groupby("variable").nunique().eq(1).all()
    assert not scores.loc[["hortcast", "Same as yesterday"], "measured_weather"].any()
    for name, rows in pd.read_csv(demo / "backtest-climate.csv").groupby("variable"):
        own = scores.loc["hortcast", name]
        assert own["mae"] == pytest.approx((rows["q50"] - rows["measured"]).abs().mean(), rel=1e-3)
        assert own["coverage_90"] == pytest.approx(
            rows["measured"].between(rows["q05"], rows["q95"]).mean(), abs=2e-3
        )
        assert own["crps"] < scores.loc["Same as yesterday", name]["crps"]


@pytest.mark.parametrize("width", [390, 1280])
def test_the_report_works_offline_on_a_phone_and_a_laptop(demo, page, width):
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.set_viewport_size({"width": width, "height": 800})
    page.goto((demo / "report.html").as_uri())
    assert "Simulated" in page.inner_text("h1")
    headings = page.locator("h2").all_inner_texts()
    assert headings[0].endswith("up to date and tested")
    assert headings[1:7] == ["Tonight", "Crop risk", "The next 24 hours", "Heat", "Electricity", "Harvest"]
    assert page.inner_text(".lead").startswith("Tonight the house cools to about")
    assert page.locator("script").count() == 0
    assert page.locator("#part-4 svg").first.bounding_box()["width"] > 300
    page.get_by_text("Hour by hour").click()
    assert page.locator("#part-4 tbody tr:visible").count() == 24
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    ids = page.evaluate("[...document.querySelectorAll('[id]')].map(element => element.id)")
    assert len(ids) == len(set(ids))
    assert (len(requests), errors) == (1, [])


def test_the_demo_is_a_healthy_house_with_a_weather_forecast_prices_and_advice(demo):
    summary, site = json.loads((demo / "summary.json").read_text()), hc.read(demo / "exports")
    assert (site.hourly["relative_humidity"] > 90).mean() < 0.01
    assert site.hourly["temp_air"].dropna().between(14, 28).all()
    assert "taken as the weather forecast" in summary["weather_source"]
    assert "lamps" in pd.read_csv(demo / "advice/periods.csv")["setting"].tolist()


def test_a_saved_model_gives_the_runs_forecast(demo, hortcast, tmp_path):
    done = hortcast("forecast", demo / "models/climate", demo / "exports", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "forecast-climate.csv").read_text() == (demo / "forecast-climate.csv").read_text()


def test_fit_forecast_and_backtest_alone(hortcast, tmp_path):
    write_exports(tmp_path / "exports", days=9)
    hours = pd.date_range("2025-01-22", periods=12, freq="h").rename("time")
    pd.DataFrame({"Temperature (°C)": np.linspace(2, 5, 12)}, hours).to_csv(tmp_path / "ahead.csv")
    assert hortcast("fit", "exports", "--out", "model", cwd=tmp_path).returncode == 0
    done = hortcast(
        "forecast", "model", "exports", "--weather", "ahead.csv", "--horizon", 30, "--out", ".", cwd=tmp_path
    )
    assert "lacks outside temperature for 18 hours" in done.stderr
    assert len(pd.read_csv(tmp_path / "forecast-climate.csv")) == 30 * 3
    done = hortcast("backtest", "exports", "--measured-weather", "--out", ".", cwd=tmp_path)
    assert "given measured weather" in done.stdout
    assert "Same as yesterday" in done.stdout


def test_a_backtest_with_measured_weather_says_so_and_stale_forecasts_go(tmp_path):
    whole = demo_site(10)
    site = hc.Site.from_frames(whole.hourly.iloc[:-24], timezone=TIMEZONE)
    run(whole, tmp_path, model="yesterday")
    assert (tmp_path / "models/heat").exists()
    summary = run(site, tmp_path, weather=whole.hourly.filter(WEATHER))
    assert summary["climate"]["weather_forecast"]
    assert "knew the weather that really came" in (tmp_path / "report.html").read_text()
    assert [path.name for path in tmp_path.rglob("*heat*")] == []


def test_four_days_give_a_forecast_that_is_called_untested(tmp_path):
    summary = run(demo_site(4), tmp_path)
    assert summary["climate"]["backtest"] is None
    assert "harvest" not in summary
    assert "could not be tested on your data yet" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("model", ["default", "cnn"])
def test_changing_the_raw_files_after_a_time_leaves_earlier_forecasts_alone(tmp_path, model):
    write_exports(tmp_path / "true", days=16)
    shutil.copytree(tmp_path / "true", tmp_path / "changed")
    cut = "2025-01-25 07:00"
    for name in ("climate", "weather"):
        table = pd.read_csv(tmp_path / f"true/simulated-{name}.csv", index_col=0)
        later = table.index >= cut
        table[later] = (0.8 * table[later] + 3).round(1)
        table.to_csv(tmp_path / f"changed/simulated-{name}.csv")
    true, changed = (
        climate_backtest(hc.read(tmp_path / name), Fits(model)).replays[MODEL].forecasts
        for name in ("true", "changed")
    )
    before = [forecast.times[0] <= pd.Timestamp(cut, tz=TIMEZONE) for forecast in true]
    assert 3 < sum(before) < len(before) - 3
    assert [
        np.array_equal(one.samples, other.samples) for one, other in zip(true, changed, strict=True)
    ] == before


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (bytes(range(256)) * 20, "text"),
        (b"Tair,RHair\n20,80\n21,81\n", "time"),
        (b"time,Tout\n2024-01-01 00:00,5\n2024-01-01 01:00,6\n", "no inside climate"),
        (b"time,Tair\n2024-01-01 00:00,20\n2024-01-01 01:00,21\n", "only 2 hours"),
    ],
    ids=["empty", "binary", "no time", "weather only", "too short"],
)
def test_bad_input_exits_2_and_leaves_earlier_results_whole(demo, hortcast, tmp_path, content, cause):
    (tmp_path / "export.csv").write_bytes(content)
    before = contents(demo)
    done = hortcast("run", tmp_path / "export.csv", "--timezone", "UTC", "--out", demo)
    assert done.returncode == 2
    assert cause in done.stderr
    assert "export.csv" in done.stderr
    assert "Traceback" not in done.stderr
    assert contents(demo) == before


def test_results_are_never_written_among_the_exports(demo, hortcast):
    done = hortcast("run", demo / "exports", "--out", demo / "exports")
    assert done.returncode == 2
    assert "could replace your own files" in done.stderr


def test_a_variable_too_new_to_test_is_called_untested(tmp_path):
    hourly = demo_site(12).hourly.copy()
    hourly.loc[hourly.index[:-80], "co2"] = np.nan
    run(hc.Site.from_frames(hourly, timezone=TIMEZONE), tmp_path, model="yesterday")
    assert "CO₂ has too short a record to have been tested" in (tmp_path / "report.html").read_text()


def test_a_time_zone_is_never_guessed(demo, hortcast, tmp_path):
    done = hortcast("run", demo / "exports/simulated-climate.csv", "--out", tmp_path)
    assert done.returncode == 2
    assert "--timezone" in done.stderr
