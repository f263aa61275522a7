import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.ingest.plan_file import read_plan
from hortcast.ingest.prices import read_periods
from hortcast.simulate.demo import write_exports

START = pd.Timestamp("2025-03-03 01:00", tz="Europe/Amsterdam")


def test_the_command_reports_each_change_and_a_plan_file(hortcast, tmp_path, page):
    write_exports(tmp_path / "exports", days=42)
    with (tmp_path / "exports/site.toml").open("a") as file:
        file.write("[prices]\ngas_per_m3 = 0.45\nelectricity_per_kwh = 0.1\n")
    plan = tmp_path / "=<b>plan.csv"
    plan.write_text("Time;Lamps (%)\n" + "".join(f"24-02-2025 {hour:02}:00;0\n" for hour in range(24)))
    changes = ["setpoint_heating -1 at night", "lamps 2 hours less", "venting -1.8 at night"]
    arguments = [part for change in changes for part in ("--change", change)]
    done = hortcast(
        "what-if", tmp_path / "exports", *arguments, "--plan", plan, "--days", 2, "--out", tmp_path / "out"
    )
    assert done.returncode == 0, done.stderr
    assert "Climate (stale)" in done.stdout
    assert "Not judged: “venting -1.8 at night”: The ventilation setpoint is below" in done.stderr

    effects = pd.read_csv(tmp_path / "out/effects.csv").set_index(["scenario", "quantity"])["q50"]
    assert list(effects.index.unique("scenario")) == [
        *changes[:2],
        "all the changes together",
        "'=<b>plan.csv",
    ]
    assert effects[changes[0], "heat"] < 0 > effects[changes[0], "cost"]
    lamps = read_plan(tmp_path / "out/usual-plan.csv", hc.read(tmp_path / "exports"))["lamps"]
    assert len(lamps) == 48
    assert effects[changes[1], "electricity"] == pytest.approx(-2 * 2 * 0.060 * lamps.max() / 100, rel=0.03)

    page.set_viewport_size({"width": 360, "height": 700})
    page.goto((tmp_path / "out/report.html").as_uri())
    text = page.inner_text("main")
    for words in (
        "What if: =<b>plan.csv",
        "Cost of heat and power −",
        "can hardly test",
        "How well past changes",
    ):
        assert words in text
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_change_that_cannot_be_read_is_refused_before_any_file_is(hortcast, tmp_path):
    done = hortcast("what-if", tmp_path / "none", "--change", "heating 18", "--out", tmp_path / "out")
    assert (done.returncode, "say +18, -18 or to 18" in done.stderr) == (2, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "text",
    [
        "time,setpoint_heating,lamps\n2025-03-03T00:00Z,20,100\n2025-03-03T01:00Z,17.5,\n2025-03-03T02:00Z,15,0\n",
        "My plan\n\nTijd;Heating setpoint (°C);Lamps (%)\n"
        "2025-03-03 01:00;20;100\n2025-03-03 02:00;17,5;\n2025-03-03 03:00;15;0\n",
        "time,Heating,lamps,Note\n2025-03-03 01:00,20,1.0,new\n2025-03-03 02:00,17.5,,\n2025-03-03 03:00,15,0,\n",
        "Time,Heating setpoint (°F),Lamps\n2025-03-03 01:00,68,on\n2025-03-03 02:00,63.5,\n2025-03-03 03:00,59,off\n",
    ],
)
def test_a_plan_file_is_read_as_people_save_it(site, tmp_path, text):
    (tmp_path / "plan.csv").write_text(text, encoding="utf-8")
    plan = read_plan(tmp_path / "plan.csv", site)
    assert (plan.index == pd.date_range(START, periods=3, freq="h")).all()
    np.testing.assert_allclose(plan[["setpoint_heating", "lamps"]], [[20, 100], [17.5, np.nan], [15, 0]])


@pytest.mark.parametrize(
    ("text", "code", "values"),
    [
        (
            "time,vent_lee\n2025-03-03 01:00,20\n2025-03-03 02:00,20\n",
            "plan.outcome_as_setting",
            {"quantity": "vent_lee"},
        ),
        (
            "time,lamps,mood\n2025-03-03 01:00,20,1\n2025-03-03 02:00,20,2\n",
            "plan.unknown_setting",
            {"column": "mood"},
        ),
        (
            "time,lamps\n2025-03-03 01:00,20\n2025-03-03 02:00,2O\n2025-03-03 03:00,30\n",
            "reading.faulty_rows",
            {"name": "lamps"},
        ),
        (
            "time,lamps\n2025-03-03 01:00,20\n2025-03-03 01:00,70\n2025-03-03 03:00,30\n",
            "reading.faulty_rows",
            {},
        ),
        (
            "time,lamps\n2025-03-03 01:00,20\ntomorrow,70\n2025-03-03 03:00,30\n2025-03-03 04:00,30\n",
            "reading.faulty_rows",
            {},
        ),
        (
            "time,lamps,screen_energy\n2025-03-03 01:00,20,half\n2025-03-03 02:00,30,ajar\n",
            "reading.unusable_column",
            {"column": "screen_energy"},
        ),
        ("date,lamps\n2025-03-03,20\n2025-03-04,20\n", "reading.whole_days", {}),
    ],
)
def test_nothing_in_a_plan_file_is_passed_over(refused, site, tmp_path, text, code, values):
    (tmp_path / "plan.csv").write_text(text)
    with refused(code, **values):
        read_plan(tmp_path / "plan.csv", site)


@pytest.mark.parametrize(
    ("heading", "size"),
    [
        ("Price (EUR/MWh)", 1000),
        ("ct/kWh", 100),
        ("EURct/kWh", 100),
        ("Prijs p/kWh (EUR)", 1),
        ("Price (c/kWh)", 100),
        ("price_cents_kwh", 100),
        ("electricity_per_kwh", 1),
    ],
)
def test_prices_are_for_the_unit_that_their_heading_names(refused, site, tmp_path, heading, size):
    rows = f"2025-03-03 01:00,{0.12 * size}\n2025-03-03 02:00,{-0.01 * size}\n"
    (tmp_path / "prices.csv").write_text(f"time,{heading}\n{rows}")
    np.testing.assert_allclose(hc.read_prices(tmp_path / "prices.csv", site), [0.12, -0.01])
    (tmp_path / "prices.csv").write_text("time,price\n2025-03-03 01:00,12\n2025-03-03 02:00,-1\n")
    with refused("reading.no_price_unit", column="price"):
        hc.read_prices(tmp_path / "prices.csv", site)


@pytest.mark.parametrize(
    ("title", "first", "second"),
    [
        ("Day-ahead prices (EUR/MWh)", "12", "-1"),
        ("Prices in cents per kWh", "1,20", "-0,10"),
        ("Tariff C in EUR/kWh", "0,012", "-0,001"),
        ("", "€ 0,012", "€ -0,001"),
        ("", "€0,012", "-€0,001"),
    ],
)
def test_a_unit_may_stand_in_the_title_and_a_currency_before_each_price(site, tmp_path, title, first, second):
    rows = f"2025-03-03 01:00;{first}\n2025-03-03 02:00;{second}\n"
    (tmp_path / "prices.csv").write_text(f"{title}\n\ntime;price\n{rows}", encoding="utf-8")
    np.testing.assert_allclose(hc.read_prices(tmp_path / "prices.csv", site), [0.012, -0.001])


EXCHANGES = {
    "ENTSO-E": (
        '"MTU (CET/CEST)","Day-ahead Price [EUR/MWh]","Currency"',
        '"{a:%d.%m.%Y %H:%M} - {b:%d.%m.%Y %H:%M}","{x}","EUR"',
    ),
    "ENTSO-E, since 2025": (
        "MTU (CET/CEST),Area,Day-ahead Price (EUR/MWh),Intraday Price (EUR/MWh)",
        "{a:%d/%m/%Y %H:%M:%S} - {b:%d/%m/%Y %H:%M:%S},BZN|NL,{x},",
    ),
    "Nord Pool": (
        "Delivery Start (CET);Delivery End (CET);NL Price (EUR)",
        "{a:%d.%m.%Y %H:%M:%S};{b:%d.%m.%Y %H:%M:%S};{x}",
    ),
    "periods of the day": (
        "Date,Period,Volume (MWh),Price (EUR/MWh)",
        "{a:%Y-%m-%d},{a:%H:%M}-{b:%H:%M},3{a:%H%M},{x}",
    ),
}


@pytest.mark.parametrize("exchange", EXCHANGES)
def test_quarter_hours_are_read_as_exchanges_publish_them(site, tmp_path, exchange):
    times, values = pd.date_range("2025-03-04", periods=97, freq="15min"), np.arange(-20.5, 170, 2)
    heading, row = EXCHANGES[exchange]
    rows = [row.format(a=a, b=b, x=x) for a, b, x in zip(times, times[1:], values, strict=False)]
    (tmp_path / "prices.csv").write_text("\n".join([heading, *rows]))
    prices = read_periods(tmp_path / "prices.csv", site)["price"]
    assert prices.index.equals(times[:-1].tz_localize(site.timezone).tz_convert("UTC"))
    np.testing.assert_allclose(prices, values / 1000)


@pytest.mark.parametrize(
    ("heading", "code", "values"),
    [
        ("SE3 (SEK/MWh),Area", "reading.other_currency", {"stated": "SEK"}),
        ("NL (EUR/MWh),BE (EUR/MWh)", "reading.several_prices", {}),
    ],
)
def test_prices_in_another_currency_or_of_several_areas_are_refused(
    refused, site, tmp_path, heading, code, values
):
    (tmp_path / "prices.csv").write_text(f"time,{heading}\n2025-03-03 01:00,80,1\n2025-03-03 02:00,90,3\n")
    with refused(code, **values):
        hc.read_prices(tmp_path / "prices.csv", site)


def test_hours_numbered_from_1_to_24_end_at_their_number(site, tmp_path):
    rows = "".join(f"2025-03-03,{hour},{hour}\n" for hour in range(1, 25))
    (tmp_path / "prices.csv").write_text(f"Date,Hour,EUR/MWh\n{rows}")
    assert hc.read_prices(tmp_path / "prices.csv", site)[START] == pytest.approx(0.002)


@pytest.mark.parametrize(
    ("date", "numbers", "minutes"),
    [
        ("2025-03-03", range(7, 25), 60),
        ("2025-03-30", range(1, 24), 60),
        ("2025-10-26", range(1, 26), 60),
        ("2025-03-03", range(1, 97), 15),
    ],
)
def test_numbered_periods_count_from_local_midnight(site, tmp_path, date, numbers, minutes):
    rows = "".join(f"{date};{number};{number},5\n" for number in numbers)
    (tmp_path / "prices.csv").write_text(f"Date;Period;Prijs p/MWh (EUR)\n{rows}")
    prices, numbers = read_periods(tmp_path / "prices.csv", site)["price"], np.array(numbers)
    starts = pd.Timestamp(date, tz=site.timezone).tz_convert("UTC") + pd.to_timedelta(
        (numbers - 1) * minutes, "min"
    )
    assert prices.to_dict() == pytest.approx(dict(zip(starts, (numbers + 0.5) / 1000, strict=True)))
