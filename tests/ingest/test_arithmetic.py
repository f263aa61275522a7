"""Circuits add up, nothing counts twice, and plots average."""

import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.quality.records import rejected_share

A, B, C = np.random.default_rng(3).uniform([[1.2], [0.3], [0.1]], [[1.8], [0.6], [0.3]], (3, 10)).round(2)
GAS = 8.79 * 0.95
# Columns, in kWh/m² unless they say otherwise, and the house's amount; None where only the user can tell.
HEAT = {
    "circuits": (
        {"Crop heating energy": B, "Perimeter heating energy": C, "Rail heating energy": A},
        A + B + C,
    ),
    "a small circuit with a strange name": ({"Rail heat": A, "Zorbex heat": C}, A + C),
    "two equal circuits": ({"Heat north": A, "Heat south": A}, 2 * A),
    "circuits and their total": ({"Rail heat": A, "Grow pipe heat": B, "Heat total": A + B}, A + B),
    "a total that does not say so": ({"Heat 1": A, "Heat 2": A + B + C, "Heat 3": B, "Heat 4": C}, A + B + C),
    "a subtotal": ({"Rail heat 1": A, "Rail heat 2": B, "Rail heat": A + B, "Gable heat": C}, A + B + C),
    "a boiler and its circuits": (
        {"Boiler heat": 1.1 * (A + B), "Rail heat": A, "Crop heat": B},
        1.1 * (A + B),
    ),
    "two boilers": ({"Boiler 1": A, "Boiler 2": B}, A + B),
    "a main meter and one behind it": ({"Heat": A + B, "Crop heat": B}, A + B),
    "gas and heat": ({"Gas (m³/m²)": 1.1 * A / GAS, "Heat": A}, A),
    "readings beside usage": ({"Heat meter": 500 + A.cumsum(), "Heat": A}, A),
    "readings taken in the morning": ({"Heat meter": 500 + A.cumsum() - A, "Heat": A}, A),
    "two units": ({"Heat (MJ)": 3.6 * 777 * A, "Heat": A}, A),
    "gas that is not the heat": ({"Gas (m³/m²)": 3 * A / GAS, "Heat": A}, None),
    "a large meter with a strange name": ({"Zorbex heat": A, "Crop heat": B}, None),
    "a main meter below a circuit": ({"Heat": B, "Rail heat": A}, None),
    "a total that misses a circuit": ({"Heat 1": A, "Heat 2": B, "Heat": A + B, "Gable heat": C}, None),
}
ELECTRICITY = {
    "import and export": ({"Import T1": A, "Import T2": B, "Export T1": C, "Export T2": C / 2}, A + B),
    "OBIS codes": ({"1.8.1": A, "1.8.2": B, "2.8.1": C, "1.8.0": A + B}, A + B),
    "tariffs and the lamps": ({"Electricity peak": A, "Electricity off-peak": B, "Lamps": A}, A + B),
    "lamps and pumps": ({"Lamps": A, "Pumps electricity": C}, A + C),
    "tariffs as readings and usage": (
        {"Stroom meterstand laag": 90 + A.cumsum(), "Stroom meterstand hoog": 70 + B.cumsum()}
        | {"Stroom verbruik laag": A, "Stroom verbruik hoog": B},
        A + B,
    ),
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("case", [*HEAT, *ELECTRICITY])
def test_meters(read, days, case, order):
    quantity, (columns, expected) = (
        ("heat", HEAT[case]) if case in HEAT else ("electricity", ELECTRICITY[case])
    )
    frame = days({name if "(" in name else f"{name} (kWh/m²)": values for name, values in columns.items()})
    site = read(frame.iloc[:, ::order], area_m2=1000)
    if expected is None:
        assert (quantity in site.daily, list(site.log.withheld), len(site.log.questions)) == (
            False,
            [quantity],
            1,
        )
    else:
        assert site.daily[quantity].tolist() == pytest.approx(expected)
        assert site.log.withheld == {}


def test_one_circuit_by_the_hour_and_another_by_the_day(write, days, tmp_path):
    hours = pd.date_range("2025-03-03", periods=240, freq="h", name="Time")
    write(pd.DataFrame({"Rail heat (kWh/m²)": np.repeat(A / 24, 24)}, hours), "hours.csv")
    write(days({"Gable heat (kWh/m²)": C}), "days.csv")
    assert hc.read(tmp_path, "UTC").daily["heat"].tolist() == pytest.approx(A + C)
    write(days({"Rail heat (kWh/m²)": A}), "days.csv")
    site = hc.read(tmp_path, "UTC")
    assert (site.daily["heat"].tolist(), site.hourly["heat"].count()) == (pytest.approx(A), 240)


def test_a_meter_that_was_renamed_goes_on(write, days, tmp_path):
    write(days({"Heat (kWh/m²)": A})[:5], "a.csv")
    write(days({"Warmte (MJ/m²)": 3.6 * A})[5:], "b.csv")
    assert hc.read(tmp_path, "UTC").daily["heat"].tolist() == pytest.approx(A)


@pytest.mark.parametrize(
    ("heading", "size"),
    [
        ("Gas (kWh)", 0.9 * 0.95),
        ("Usage (therms)", 29.3071 * 0.9 * 0.95),
        ("Heat (kWh)", 1),
        ("Heat (MMBtu)", 293.071),
    ],
)
def test_billed_gas_is_gross_and_floors_may_be_in_square_feet(read, days, heading, size):
    site = read(days({heading: 929.0304 * A / size}), area_ft2=10_000)
    assert site.daily["heat"].tolist() == pytest.approx(A)


def test_a_meter_that_is_read_once_a_week(told, read, days):
    site = read(days({"Heat meter (kWh/m²)": 900 + np.cumsum(7 * A)}, step="7D"))
    assert site.daily["heat"].tolist() == pytest.approx(np.repeat(A[1:], 7))
    assert site.daily.index[0] == pd.Timestamp("2025-03-04")
    # On 20 March, the reading of the 24th has yet to tell what the 18th and 19th took.
    assert site.before(pd.Timestamp("2025-03-20", tz="UTC")).daily["heat"].last_valid_index().day == 17
    assert told(hc.fit(site, "heat").predict(site).notes, "energy.meter_spread")


def test_amounts_by_iso_week(read):
    heat = read("Year,Week,Heat (kWh/m²)\n2025,10,7\n2025,11,14\n2025,12,7\n").daily["heat"]
    assert (heat.index[0], heat.tolist()) == (pd.Timestamp("2025-03-03"), [1] * 7 + [2] * 7 + [1] * 7)


# Columns in kg/m², the marketable yield, and the rejects.
HARVESTS = {
    "all three": ({"Marketable yield": A, "Unmarketable yield": C, "Total yield": A + C}, A, C),
    "marketable and total": ({"Marketable yield": A, "Total yield": A + C}, A, C),
    "total and waste": ({"Total harvest": A + C, "Waste": C}, A, C),
    "yield and waste": ({"Yield": A, "Waste": C}, A, C),
    "classes": ({"Class I": A, "Class II": B, "Rejects": C, "Total": A + B + C}, A + B, C),
    "a total without the rejects": ({"Class I": A, "Class II": B, "Rejects": C, "Total": A + B}, A + B, C),
    "kinds of reject": ({"Marketable": A, "Cracked": B, "Rotten": C}, A, B + C),
    "a strange class": ({"Marketable yield": A, "Zorbex yield": C, "Total yield": A + C}, A, C),
    "a strange total": ({"Class I": A, "Class II": B, "Class X": A + B}, A + B, None),
    "plots": ({"Plot 1": A, "Plot 2": B, "Plot 3": C, "Mean": (A + B + C) / 3}, (A + B + C) / 3, None),
    "ten plants": ({"Yield (g/10 plants)": 4000 * A}, A, None),
}


@pytest.mark.parametrize("mapped", [False, True])
@pytest.mark.parametrize("case", HARVESTS)
def test_harvests(read, days, case, mapped):
    columns, sold, rejected = HARVESTS[case]
    frame = days(
        {name if "(" in name else f"{name} (kg/m²)": values for name, values in columns.items()}, step="4D"
    )
    settings = dict.fromkeys(frame, "harvest") if mapped and "strange" not in case else {}
    site = read(frame, "harvest.csv", plants_per_m2=2.5, columns=settings)
    assert site.harvests["harvest"].tolist() == pytest.approx(sold)
    share = None if rejected is None else pytest.approx(rejected.sum() / (sold + rejected).sum())
    assert rejected_share(site.harvests, site.rejects) == share


def test_rejects_alone_are_no_harvest(read, days):
    site = read(days({"Unmarketable yield (kg/m²)": C}, step="4D"))
    assert (len(site.harvests), list(site.log.withheld)) == (0, ["harvest"])


@pytest.mark.parametrize(
    ("unit", "size", "settings"),
    [("kg/m²", 1, {}), ("g/plot", 2000, {"plot_m2": 2}), ("kg", 2, {"plot_m2": 2})],
)
def test_plots_of_a_trial_average(read, days, unit, size, settings):
    plots = [
        days(
            {"Treatment": treatment, "Rep": rep, f"Yield ({unit})": size * (A + shift + rep / 10)}, step="7D"
        )
        for treatment, shift in (("LED", -0.3), ("HPS", -0.1))
        for rep in (1, 2, 3)
    ]
    assert read(pd.concat(plots), **settings).harvests["harvest"].tolist() == pytest.approx(A)


def test_plots_that_are_picked_on_different_days_or_not_weighed(read):
    rows = "Date,Plot,Yield (kg/m²)\n2025-03-03,1,1\n2025-03-04,2,3\n2025-03-10,1,2\n2025-03-10,2,n/a\n"
    assert read(rows).harvests["harvest"].tolist() == [0.5, 1.5, 2]


def test_weights_of_gutters_add_up_to_the_house(read, days):
    gutters = [days({"Gutter": number, "Harvest (kg)": 50 * A}, step="7D") for number in (1, 2)]
    assert read(pd.concat(gutters), area_m2=100).harvests["harvest"].tolist() == pytest.approx(A)


@pytest.mark.parametrize("cell", ["n/a", "?", "", "scale broken", "-9999"])
def test_a_pick_of_unknown_weight_is_not_nothing(read, days, cell):
    def forecast(weights):
        site = read(days({"Harvest (kg/m²)": weights}, step="4D"))
        return site, hc.fit(site, "harvest").predict(site).samples.sum(axis=1).mean()

    weights = [0.8, 0.82, 0.78, 0.8] * 4
    site, expected = forecast([*weights[:-2], cell, weights[-1]])
    assert site.harvests["harvest"].isna().tolist() == [False] * 14 + [True, False]
    assert expected == pytest.approx(forecast(weights)[1], rel=0.04)


def test_days_without_a_pick_are_not_unknown_picks(read, days):
    log = days({"Harvest (kg/m²)": [0.5, "NA", "NA", 0.6, "NA", "NA", 0.4] * 2})
    assert read(log).harvests["harvest"].tolist() == [0.5, 0.6, 0.4] * 2
    picks = days({"harvest": [0.5, 0.6, np.nan, 0.4]}, step="4D")
    assert hc.Site.from_frames(harvests=picks).harvests["harvest"].isna().sum() == 1


def trial(days, columns, **keys):
    """A harvest log with two replicates, and a row for each combination of the other keys' labels."""
    rows = [days({"Rep": [rep] * 10} | columns, step="7D") for rep in (1, 2)]
    for name, labels in keys.items():
        rows = [
            each.assign(**{name: label, "Yield (kg/m²)": weights})
            for each in rows
            for label, weights in labels.items()
        ]
    return pd.concat(rows)


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({"MktYield_kg_m2": A, "UnmktYield_kg_m2": C, "TotYield_kg_m2": A + C}, {}),
        ({"Yield mean (kg/m²)": A, "Yield SE (kg/m²)": C}, {}),
        ({"Total yield (kg/m²)": A + C, "BER (kg/m²)": C}, {}),
        ({"상품수량(kg/10a)": 1000 * A, "비상품수량(kg/10a)": 1000 * C}, {}),
        ({"Plants": np.repeat([10, 9], 5), "Yield (Mg ha-1)": 10 * A}, {}),
        ({}, {"Marketable": {"Y": A, "N": C}}),
        ({}, {"Class": {"Marketable": A, "Unmarketable": C, "Total": A + C}}),
        ({}, {"Size": {"S": C, "L": A - C}}),
        ({}, {"Treatment": {"A": A - C, "B": A + C, "Mean": A, "LSD": C}}),
    ],
)
def test_trials(read, days, columns, keys):
    assert read(trial(days, columns, **keys)).harvests["harvest"].tolist() == pytest.approx(A)


@pytest.mark.parametrize(
    ("columns", "keys"),
    [
        ({"Yield (kg/m²)": A, "Zorbex yield (kg/m²)": C}, {}),
        ({"Total yield (kg/m²)": A, "Marketable (%)": 80}, {}),
        ({"Yield (kg)": 4 * A}, {}),
        ({}, {"Grade": {"A": A, "Zorbex": C}}),
    ],
)
def test_trials_that_only_the_user_can_read(read, days, columns, keys):
    site = read(trial(days, columns, **keys), area_m2=500)
    assert (len(site.harvests), list(site.log.withheld), len(site.log.questions)) == (0, ["harvest"], 1)


def test_a_mistyped_name_adds_no_plot(read, days):
    log = trial(days, {"Yield (kg/m²)": A}).astype({"Rep": str})
    log.iloc[4, 0] = "1a"
    assert read(log).harvests["harvest"].tolist() == pytest.approx(A)


@pytest.mark.parametrize("typo", [9000, 90_000])
def test_one_mistyped_reading_costs_two_days(read, days, typo):
    readings = 10_000 + np.cumsum(100 * A) + typo * (np.arange(10) == 5)
    heat = read(days({"Heat meter (kWh)": readings}), area_m2=100).daily["heat"]
    assert heat.tolist() == pytest.approx([*A[1:5], np.nan, np.nan, *A[7:]], nan_ok=True)


def test_a_dial_that_turns_over(read, days):
    readings = (99_200 + np.cumsum(100 * A)) % 100_000
    assert read(days({"Heat meter (kWh)": readings}), area_m2=100).daily["heat"].tolist() == pytest.approx(
        A[1:]
    )


HALF_HOURS = pd.date_range("2025-03-03", periods=96, freq="30min")
ENDS = HALF_HOURS + pd.Timedelta(minutes=30)
USED = np.random.default_rng(0).integers(5, 12, 96)
UTILITIES = {
    "Green Button": {"TYPE": "Electric usage", "DATE": HALF_HOURS.date, "START TIME": HALF_HOURS.time}
    | {"END TIME": ENDS.time, "USAGE": USED, "UNITS": "kWh"},
    "a load profile": {
        "Datum": HALF_HOURS.date,
        "von": HALF_HOURS.time,
        "bis": ENDS.time,
        "Bezug (kW)": 2 * USED,
    },
    "a register for each tariff": {"Time": HALF_HOURS, "Volume": USED, "Unit": "kWh"}
    | {"Register": np.where(HALF_HOURS.hour < 7, "Afname Nacht", "Afname Dag")},
    "a type of reading": {
        "Read Value": 2 * USED,
        "Read Type": "Active Import Interval (kW)",
        "End Time": ENDS,
    },
    "times across the top": {"Date": ["2025-03-03", "2025-03-04"]}
    | {f"{end:%H:%M}": USED[[step, 48 + step]] for step, end in enumerate(ENDS[:48])},
}


@pytest.mark.parametrize("layout", UTILITIES)
def test_utility_exports(read, layout):
    site = read(pd.DataFrame(UTILITIES[layout]).to_csv(index=False), "electricity_kwh.csv", area_m2=1000)
    assert site.hourly["electricity"].to_dict() == pytest.approx(
        pd.Series(USED / 1000, HALF_HOURS.tz_localize("UTC")).resample("h").sum().to_dict()
    )
