"""Files of power prices. The layouts follow their publishers'; the figures are invented."""

import json

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import SiteConfig, load_config
from hortcast.messages import Setting

BERLIN, HELSINKI, LONDON = "Europe/Berlin", "Europe/Helsinki", "Europe/London"
MIDNIGHT = pd.Timestamp("2025-10-20 22:00Z")  # in Berlin
TWO_HOURS = "2025-10-21 00:00;{}\n2025-10-21 01:00;{}\n"
HOURS = pd.date_range(MIDNIGHT, periods=3, freq="h")
SPANS = list(zip(HOURS, HOURS + pd.Timedelta("1h"), (60.0, -5.0, 120.0), strict=True))


def house(zone=BERLIN, config=None, **prices):
    hourly = pd.DataFrame(
        {"temp_air": [20.0, 21]}, pd.date_range("2025-10-10", periods=2, freq="h", tz="UTC")
    )
    return hc.Site.from_frames(hourly=hourly, timezone=zone, config=config or SiteConfig(prices=prices))


def assert_hours(prices, start, values):
    assert str(prices.index.tz) == "UTC"
    assert list(prices.index) == list(pd.date_range(start, periods=len(values), freq="h"))
    np.testing.assert_allclose(prices, values)


@pytest.fixture(scope="module")
def cases(shared):
    return shared / "cases/prices"


@pytest.mark.parametrize(
    ("name", "zone", "start", "hours", "mean"),
    [
        ("prices-hour-utc.csv", "Europe/Copenhagen", MIDNIGHT, 24, 0.103375),
        ("entsoe-eet-eest.csv", "Europe/Stockholm", MIDNIGHT, 24, 0.103375),
        ("nordpool-hours-in-cet.csv", HELSINKI, "2025-01-13 23:00Z", 48, 0.104875),
        ("prices-zero-tomorrow.csv", BERLIN, MIDNIGHT, 24, 0.103375),
        ("entsoe-two-sequences.csv", BERLIN, MIDNIGHT, 24, 0.104125),
        ("entsoe-double-space.csv", BERLIN, "2025-03-29 23:00Z", 23, 0.10431),
        ("entsoe-a03.xml", BERLIN, MIDNIGHT, 24, 0.103375),
    ],
)
def test_the_cases_that_have_one_reading(cases, name, zone, start, hours, mean):
    prices = hc.read_prices(str(cases / name), house(zone))
    assert list(prices.index) == list(pd.date_range(start, periods=hours, freq="h"))
    assert prices.mean() == pytest.approx(mean, abs=5e-7)


def test_a_price_holds_where_its_repeats_are_left_out(cases):
    prices = hc.read_prices(cases / "quarters-repeats-omitted.csv", house())
    assert (len(prices), prices["2025-10-21 00:00Z"]) == (24, pytest.approx(0.06))
    assert prices["2025-10-21 08:00Z":"2025-10-21 10:00Z"].nunique() == 1


def test_kroner_are_not_euros(cases, refused):
    with refused("reading.other_currency", stated="DKK", currency="EUR"):
        hc.read_prices(cases / "prices-dkk-joined.csv", house())
    prices = hc.read_prices(cases / "prices-dkk-joined.csv", house(HELSINKI, currency="DKK"))
    assert prices[MIDNIGHT] == pytest.approx(0.45)


@pytest.mark.parametrize("before", ["", "[prices]\n", "[gas]\n", '[files."*"]\n'])
@pytest.mark.parametrize(
    ("name", "currency", "code", "time", "price"),
    [
        ("entsoe-seq2-only.csv", "EUR", "prices.other_auction", MIDNIGHT, 0.093375),
        ("octopus-api.json", "GBP", "prices.with_or_without_tax", "2025-10-27 23:00Z", 0.2415625),
    ],
)
def test_a_question_is_settled_by_its_line_wherever_that_is_pasted(
    cases, write, refused, before, name, currency, code, time, price
):
    with refused(code) as error:
        hc.read_prices(cases / name, house(currency=currency))
    (remedy,) = error.value.message.remedies
    config = load_config(write(f'{before}prices.currency = "{currency}"\n{remedy.line}\n', "site.toml"))
    site = house(config=SiteConfig(prices=config.prices))
    assert hc.read_prices(cases / name, site)[time] == pytest.approx(price)


def test_a_zone_that_is_glued_into_the_heading_of_an_export(shared):
    site = hc.read(shared / "cases/exports/climate-timeutc.csv", "Europe/Amsterdam")
    assert site.hourly.index[0] == pd.Timestamp("2026-02-02 00:00Z")


CLOCKS = [
    *[
        ("", each, 0)
        for each in ("TimeUTC", "timeutc", "TIMEUTC", "UTCTime", "utctime", "time_gmt", "DatoUTC")
    ],
    *[("", each, 2) for each in ("TimeCET", "time_cet", "Time CE(S)T", "Zeit (MEZ/MESZ)", "TimeUTC+2")],
    *[("", each, 3) for each in ("Time (EET/EEST)", "TimeEET", "timestamp_eest", "Time [EET]")],
    *[("", each, 1) for each in ("Time (WET/WEST)", "TimeWET", "Time (WEST)", "Time (GMT/BST)")],
    ("All times in UTC", "Time", 0),
    ("Export (GMT+03:00)", "Time", 3),
    ("UTC offset: +1", "Time", 1),
    ("Times are CET/CEST, as of 12:45", "Time", 2),
    ("Eastern European Time", "Time", 3),
    ("Hours in WET", "Time", 1),
    ("Time zone: Europe/Lisbon", "Time", 1),
    # These name no clock, so it is the site's.
    *[
        (each, "Time", 9)
        for each in ("Made at 12:45 UTC", "West house, wet side", "Serre est", "Local, not UTC")
    ],
    ("", "Time west", 9),
]


@pytest.mark.parametrize(("title", "heading", "ahead"), CLOCKS)
def test_a_zone_in_any_heading_or_title(write, title, heading, ahead):
    start = pd.Timestamp("2025-10-21", tz="UTC") - pd.Timedelta(hours=ahead)
    file = write(f"{title}\n\n{heading};EUR/MWh\n{TWO_HOURS.format(60, 70)}")
    assert_hours(hc.read_prices(file, house("Asia/Seoul")), start, [0.06, 0.07])
    file = write(f"{title}\n\n{heading};temp_air\n{TWO_HOURS.format(20, 21)}")
    assert hc.read(file, "Asia/Seoul").hourly.index[0] == start


@pytest.mark.parametrize(
    "text",
    [
        "Time;Price EUR/MWh (CET)\n" + TWO_HOURS.format(60, 70),
        "Time;EUR/MWh;Time zone\n" + TWO_HOURS.format("60;CET", "70;CET"),
        "Time;EUR/MWh\n2025-10-21 00:00 (CEST);60\n2025-10-21 01:00 (CEST);70\n",
        "Date;Hour (CET);EUR/MWh\n2025-10-21;0;60\n2025-10-21;1;70\n",
        "Date;HourCET;EUR/MWh\n2025-10-21;0;60\n2025-10-21;1;70\n",
        "Time (CET);EUR/MWh in the NL bidding zone\n" + TWO_HOURS.format(60, 70),
        "Interval end (CET);EUR/MWh\n2025-10-21 01:00;60\n2025-10-21 02:00;70\n",
        "To;From (CET);EUR/MWh\n2025-10-21 01:00;2025-10-21 00:00;60\n2025-10-21 02:00;2025-10-21 01:00;70\n",
        "Local;TimeUTC;EUR/MWh\n2025-10-21 05:00;2025-10-20 22:00;60\n2025-10-21 06:00;2025-10-20 23:00;70\n",
        "Elspot Prices in EUR/MWh\n;Hours;FI\n"
        "21-10-2025;00\xa0-\xa001;60,00\n \n21-10-2025;01\xa0-\xa002;70,00\n\n21-10-2025;02\xa0-\xa003;\n",
        "Time (CET);EUR/MWh\n" + TWO_HOURS.format(60, 70) + "Average;65\n",
    ],
)
def test_the_start_of_each_period_is_found_on_the_files_clock(write, text):
    assert_hours(hc.read_prices(write(text), house(HELSINKI)), MIDNIGHT, [0.06, 0.07])


@pytest.mark.parametrize(("title", "heading"), [("Nord Pool", "Time"), ("", "Time (IST)"), ("", "MTU")])
def test_a_clock_in_doubt_is_asked_for(write, refused, title, heading):
    file = write(f"{title}\n\n{heading};EUR/MWh\n{TWO_HOURS.format(60, 70)}")
    with refused("prices.which_clock", Setting(("prices", "file_timezone"), "CET")):
        hc.read_prices(file, house(HELSINKI))
    assert_hours(hc.read_prices(file, house(HELSINKI, file_timezone="CET")), MIDNIGHT, [0.06, 0.07])


LAYOUTS = {
    "ENTSO-E, old": (
        '"MTU ({z})","Day-ahead Price [EUR/MWh]","Currency","BZN|FI"',
        '"{a:%d.%m.%Y %H:%M} - {b:%d.%m.%Y %H:%M}","{x}","EUR",""',
    ),
    "ENTSO-E": (
        "MTU ({z}),Area,Sequence,Day-ahead Price (EUR/MWh)",
        "{a:%d/%m/%Y %H:%M:%S (%Z)} - {b:%d/%m/%Y %H:%M:%S (%Z)},BZN|FI,Without Sequence,{x}",
    ),
    "Nord Pool": (
        "Delivery Start ({z});Delivery End ({z});FI Price (EUR)",
        "{a:%d.%m.%Y %H:%M:%S};{b:%d.%m.%Y %H:%M:%S};{x}",
    ),
    "numbered": ("Date;Period ({z});Price (EUR/MWh)", "{a:%d.%m.%Y};{n};{x}"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("per_hour", [1, 4])
@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(("date", "hours"), [("2025-03-30", 23), ("2025-10-26", 25)])
@pytest.mark.parametrize(
    ("named", "zone"), [("CET/CEST", BERLIN), ("EET/EEST", HELSINKI), ("WET/WEST", "Europe/Lisbon")]
)
def test_days_on_which_the_clock_changes(write, layout, per_hour, order, date, hours, named, zone):
    times = pd.date_range(date, periods=hours * per_hour + 1, freq=f"{60 // per_hour}min", tz=zone)
    values, (heading, row) = np.arange(hours * per_hour) + 0.5, LAYOUTS[layout]
    rows = [row.format(a=times[n], b=times[n + 1], x=x, n=n + 1) for n, x in enumerate(values)]
    prices = hc.read_prices(write("\n".join([heading.format(z=named), *rows[::order]])), house(LONDON))
    assert_hours(prices, times[0].tz_convert("UTC"), values.reshape(hours, -1).mean(axis=1) / 1000)


def test_hours_that_entsoe_lacks_have_no_price(write):
    rows = [
        ("01:00 - 30.03.2025 02:00", 60),
        ("02:00 - 30.03.2025 03:00", ""),
        ("03:00 - 30.03.2025 04:00", 70),
    ]
    rows += [("04:00 - 30.03.2025 05:00", "-"), ("05:00 - 30.03.2025 06:00", "n/e")]
    text = "MTU (CET/CEST),Day-ahead Price [EUR/MWh]\n" + "".join(f"30.03.2025 {a},{x}\n" for a, x in rows)
    assert_hours(hc.read_prices(write(text), house()), "2025-03-30 00:00Z", [0.06, 0.07])


@pytest.mark.parametrize(
    ("heading", "cell", "currency", "price"),
    [
        ("SpotPriceDKK/MWh", "450", "DKK", 0.45),
        ("spotpricedkk", "450", "DKK", 0.45),
        ("NOK_per_kWh", "2.5", "NOK", 2.5),
        ("SEKperMWh", "450", "kr", 0.45),
        ("Pris (öre/kWh)", "45", "SEK", 0.45),
        ("Pris øre/kWh", "45", "NOK", 0.45),
        ("Pris kr./kWh", "2,5", "DKK", 2.5),
        ("Cena (zł/MWh)", "450", "PLN", 0.45),
        ("Kč/MWh", "2500", "CZK", 2.5),
        ("Ft/kWh", "45", "HUF", 45),
        ("Price (p/kWh)", "25", "GBP", 0.25),
        ("GBp/kWh", "25", "£", 0.25),
        ("£/MWh", "80", "GBP", 0.08),
        ("LMP $/MWh", "80", "CAD", 0.08),
        ("Rp./kWh", "25", "CHF", 0.25),
        ("Price a kWh", "2,50 kr", "DKK", 2.5),
        ("Price a kWh", "CHF 0.25", "CHF", 0.25),
        ("Price a kWh", "$0.25", "USD", 0.25),
        ("Price;Unit", "450;PLN/MWh", "PLN", 0.45),
        ("Price [Currency/MWh];Currency", "450;RON", "RON", 0.45),
    ],
)
def test_a_currency_is_never_overlooked(write, refused, heading, cell, currency, price):
    file = write(f"Time;{heading}\n{TWO_HOURS.format(cell, cell)}")
    assert_hours(hc.read_prices(file, house(currency=currency)), MIDNIGHT, [price, price])
    with refused("reading.other_currency", currency="EUR"):
        hc.read_prices(file, house())


@pytest.mark.parametrize("heading", ["€/MWh", "Euro/MWh", "ct/kWh", "c€/kWh", "price_eurmwh"])
def test_euros_are_not_kroner(write, refused, heading):
    with refused("reading.other_currency", currency="DKK"):
        hc.read_prices(write(f"Time;{heading}\n{TWO_HOURS.format(1, 1)}"), house(currency="DKK"))


def test_a_currency_in_the_title_counts_beside_a_unit_in_the_heading(write, refused):
    with refused("reading.other_currency", stated="SEK"):
        hc.read_prices(write(f"Prices in SEK\n\nTime;Price per MWh\n{TWO_HOURS.format(1, 1)}"), house())


def test_the_site_file_gives_a_unit_only_to_a_file_without_one(write, refused):
    bare, site = write(f"Time;Price\n{TWO_HOURS.format(6, 7)}"), house(file_unit="ct/kWh")
    with refused("reading.no_price_unit", Setting(("prices", "file_unit"), "EUR/MWh")):
        hc.read_prices(bare, house())
    assert_hours(hc.read_prices(bare, site), MIDNIGHT, [0.06, 0.07])
    assert_hours(
        hc.read_prices(write(f"Time;Per MWh\n{TWO_HOURS.format(60, 70)}"), site), MIDNIGHT, [0.06, 0.07]
    )


@pytest.mark.parametrize(("currency", "size"), [("EUR", 1), ("DKK", 7.5)])
@pytest.mark.parametrize("kind", ["csv", "json"])
def test_energi_data_service_has_two_currencies_and_two_areas(write, refused, currency, size, kind):
    records = [
        {
            "TimeUTC": f"{start:%Y-%m-%dT%H:%M:%S}",
            "TimeDK": f"{start.tz_convert(BERLIN):%Y-%m-%dT%H:%M:%S}",
            "PriceArea": area,
            "DayAheadPriceEUR": price + more,
            "DayAheadPriceDKK": 7.5 * (price + more),
        }
        for start, _, price in SPANS[::-1]
        for area, more in (("DK1", 9), ("DK2", 0))
    ]
    table = pd.DataFrame(records).to_csv(index=False, sep=";", decimal=",")
    file = write(table if kind == "csv" else json.dumps({"total": 6, "records": records}))
    with refused("prices.which_area", areas=["DK1", "DK2"]):
        hc.read_prices(file, house(currency=currency))
    with refused("prices.which_area", own="SE4"):
        hc.read_prices(file, house(currency=currency, area="SE4"))
    prices = hc.read_prices(file, house(currency=currency, area="dk2"))
    assert_hours(prices, MIDNIGHT, size * np.array([0.06, -0.005, 0.12]))


def test_an_area_may_be_a_column(write):
    file = write(f"Time;NL Price (EUR/MWh);BE Price (EUR/MWh)\n{TWO_HOURS.format('1;60', '2;70')}")
    assert_hours(hc.read_prices(file, house(area="BE")), MIDNIGHT, [0.06, 0.07])


def tibber(spans):
    return [
        {"total": x / 1000, "startsAt": a.tz_convert(BERLIN).isoformat(), "level": "LOW"} for a, _, x in spans
    ]


PRICE_INFO = {"current": {"currency": "EUR"}, "today": tibber(SPANS[:2]), "tomorrow": tibber(SPANS[2:])}
DOCUMENTS = {
    "Energy-Charts": {
        "license_info": "CC BY 4.0",
        "unix_seconds": [int(a.timestamp()) for a in HOURS],
        "price": [x for *_, x in SPANS],
        "unit": "EUR / MWh",
        "deprecated": False,
    },
    "aWATTar": {
        "object": "list",
        "data": [
            {
                "start_timestamp": a.value // 10**6,
                "end_timestamp": b.value // 10**6,
                "marketprice": x,
                "unit": "Eur/MWh",
            }
            for a, b, x in SPANS
        ],
    },
    "Nord Pool": {
        "deliveryDateCET": "2025-10-21",
        "multiAreaEntries": [
            {"deliveryStart": a.isoformat(), "deliveryEnd": b.isoformat(), "entryPerArea": {"NL": x}}
            for a, b, x in SPANS
        ],
        "blockPriceAggregates": [{"blockName": "Peak", "deliveryStart": MIDNIGHT.isoformat()}],
        "currency": "EUR",
    },
    "Tibber": {"data": {"viewer": {"homes": [{"currentSubscription": {"priceInfo": PRICE_INFO}}]}}},
    "a column for each currency": [
        {
            "NOK_per_kWh": x / 90,
            "EUR_per_kWh": x / 1000,
            "EXR": 11.1,
            "time_start": str(a),
            "time_end": str(b),
        }
        for a, b, x in SPANS
    ],
}


@pytest.mark.parametrize("publisher", DOCUMENTS)
def test_json_as_it_is_published(write, refused, publisher):
    file = write(json.dumps(DOCUMENTS[publisher]), "prices.json")
    assert_hours(hc.read_prices(file, house(HELSINKI)), MIDNIGHT, [0.06, -0.005, 0.12])
    with refused("reading.other_currency"):
        hc.read_prices(file, house(currency="PLN"))


def test_a_total_beside_its_tax_is_asked_about(write, refused):
    file = write(json.dumps([row | {"energy": 0.05, "tax": 0.01} for row in tibber(SPANS)]))
    with refused("prices.with_or_without_tax", columns=["total", "energy", "tax"]):
        hc.read_prices(file, house())
    assert_hours(hc.read_prices(file, house(column="total")), MIDNIGHT, [0.06, -0.005, 0.12])


def test_a_rate_holds_until_its_stated_end(write):
    rates = [(10, "22:00", "2025-10-21T00:30"), (20, "21:00", "2025-10-20T22:00")]
    rows = [{"value_inc_vat": x, "valid_from": f"2025-10-20T{a}Z", "valid_to": f"{b}Z"} for x, a, b in rates]
    rows.append({"value_inc_vat": 30, "valid_from": "2025-10-21T00:30Z", "valid_to": None})
    prices = hc.read_prices(write(json.dumps({"results": rows})), house(LONDON, currency="GBP"))
    assert_hours(prices, "2025-10-20 21:00Z", [0.2, 0.1, 0.1, 0.2])


def by_minute(prices):
    return "Time,EUR/MWh\n" + "".join(
        f"{MIDNIGHT + pd.Timedelta(minutes=at)},{x}\n" for at, x in prices.items()
    )


@pytest.mark.parametrize(
    ("rows", "hours"),
    [
        ({0: 10, 60: 20, 180: 30}, {0: 10, 1: 20, 3: 30}),
        ({0: 10, 60: 20, 75: 30, 90: 40, 105: 50}, {0: 10, 1: 35}),
        ({0: 10, 15: 20, 30: 30, 45: 40, 120: 50}, {0: 25, 2: 50}),
        ({0: 10, 15: 20, 30: 30, 45: 40, 90: 80}, {0: 25, 1: 60}),
        ({0: 10, 15: 10, 30: 30, 120: 80}, {0: 20, 2: 80}),
        ({0: 10, 60: 0, 120: 0, 180: 0}, {0: 10, 1: 0, 2: 0, 3: 0}),
    ],
)
def test_gaps_are_filled_only_where_repeats_are_left_out(write, rows, hours):
    prices = hc.read_prices(write(by_minute(rows)), house())
    expected = {MIDNIGHT + pd.Timedelta(hours=at): price / 1000 for at, price in hours.items()}
    assert prices.to_dict() == pytest.approx(expected)


def time_series(points, minutes=60, start=MIDNIGHT, hours=3, curve="A03", **fields):
    names = {
        "sequence": "classificationSequence_AttributeInstanceComponent.position",
        "contract": "contract_MarketAgreement.type",
        "currency": "currency_Unit.name",
        "area": "in_Domain.mRID",
    }
    about = "".join(
        f"<{names[name]}>{it}</{names[name]}>" for name, it in ({"currency": "EUR"} | fields).items()
    )
    edges = f"<start>{start:%Y-%m-%dT%H:%MZ}</start><end>{start + pd.Timedelta(hours=hours):%Y-%m-%dT%H:%MZ}</end>"
    prices = "".join(
        f"<Point><position>{at}</position><price.amount>{x}</price.amount></Point>"
        for at, x in points.items()
    )
    period = (
        f"<Period><timeInterval>{edges}</timeInterval><resolution>PT{minutes}M</resolution>{prices}</Period>"
    )
    return f"<TimeSeries>{about}<curveType>{curve}</curveType>{period}</TimeSeries>"


def xml(*series):
    space = "urn:iec62325.351:tc57wg16:451-3:publicationdocument:7:3"
    body = f'<Publication_MarketDocument xmlns="{space}">{"".join(series)}</Publication_MarketDocument>'
    return f'<?xml version="1.0" encoding="utf-8"?>\n{body}'


MAIN = {1: 60, 3: 90}


@pytest.mark.parametrize(
    ("series", "values"),
    [
        ([time_series(MAIN)], [60, 60, 90]),
        ([time_series({1: 60})], [60, 60, 60]),
        ([time_series({1: 20, 4: 180, 7: 0}, 15)], [60, 90, 0]),
        ([time_series({1: 60, 2: 70}, curve="A01")], [60, 70]),
        ([time_series({1: 5}, 15, sequence=2), time_series(MAIN, sequence=1)], [60, 60, 90]),
        ([time_series({1: 5}, sequence=2), time_series({1: 60}, 15, hours=1, sequence=1)], [60]),
        ([time_series({1: 5}, 15), time_series(MAIN)], [60, 60, 90]),
        ([time_series({1: 5}, contract="A07"), time_series(MAIN, contract="A01")], [60, 60, 90]),
        ([time_series({1: 5}, currency="PLN"), time_series(MAIN), time_series(MAIN)], [60, 60, 90]),
        ([time_series({1: 10, 3: 30}, 15, HOURS[2], 1), time_series({1: 60}, hours=2)], [60, 60, 20]),
    ],
)
def test_entsoes_xml(write, series, values):
    assert_hours(
        hc.read_prices(write(xml(*series), "prices.xml"), house()), MIDNIGHT, np.array(values) / 1000
    )


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (xml(time_series(MAIN, sequence=2)), "prices.other_auction"),
        (xml(time_series(MAIN, currency="PLN")), "reading.other_currency"),
        (xml(time_series(MAIN, area="10YNL"), time_series(MAIN, area="10YBE")), "prices.which_area"),
        (xml(time_series(MAIN), time_series({1: 5})), "quality.rows_disagree"),
        (xml(time_series({4: 60})), "prices.bad_period"),
        (xml(time_series(MAIN, 0)), "prices.bad_period"),
        (xml(time_series(MAIN, curve="A05")), "prices.bad_period"),
        (xml(time_series(MAIN)).replace("2025-10-20T22:00Z", ""), "prices.bad_period"),
        (xml(time_series(MAIN, 1, hours=10**6)), "files.over_limit"),
        (xml(time_series(MAIN))[:-9], "prices.bad_xml"),
        ('<!DOCTYPE a [<!ENTITY b "60">]><a>&b;</a>', "prices.has_doctype"),
        ("<Acknowledgement><Reason><text>No matching data</text></Reason></Acknowledgement>", "prices.none_in_xml"),
        (by_minute(dict.fromkeys(range(0, 1440, 60), 0)), "prices.none"),
        ("Time;Price (EUR/MWh);Volume (MWh)\n" + TWO_HOURS.format(";5", ";6"), "prices.none"),
        ("Time;Day-ahead Price;Intraday Price\n" + TWO_HOURS.format(";1", ";1"), "prices.only_intraday"),
        ("Time;EUR/MWh\n" + TWO_HOURS.format(60, "7O"), "reading.faulty_rows"),
        ("Time;EUR/MWh\n" + TWO_HOURS.format(60, 70) + "tomorrow;80\n", "prices.no_time"),
        ("Time;EUR/kWh\n" + TWO_HOURS.format(60, 70), "what_if.prices_too_high"),
        ("Date;EUR/MWh\n2025-10-21;60\n2025-10-22;70\n", "reading.whole_days"),
    ],
)  # fmt: skip
def test_what_is_refused(write, refused, text, code):
    with refused(code):
        hc.read_prices(write(text), house())


def test_the_sites_encoding_counts_where_the_file_asks_for_one(write, refused):
    file = write(f"Tid;öre/kWh\n{TWO_HOURS.format(60, 70)}", encoding="cp1252")
    site = house(config=SiteConfig(encoding="cp1252", prices={"currency": "SEK"}))
    assert_hours(hc.read_prices(file, site), MIDNIGHT, [0.6, 0.7])
