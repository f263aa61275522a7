"""What a house's page and its report open with: tonight in a sentence, large figures, risks and charts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hortcast.charts.plot import Line, Plot
from hortcast.charts.style import COLOURS, VARIABLE_COLOURS
from hortcast.crop import air
from hortcast.crop.risk import Risk, in_words, likely_hours, site_limits, with_moist_air
from hortcast.forecast import Forecast
from hortcast.glossary import CLIMATE, label, unit
from hortcast.periods import DAY_HOURS, clock_hours
from hortcast.report.page import Block, Grid, Lead, Tile
from hortcast.report.status import LIKELY, WORTH_NAMING
from hortcast.report.units import METRIC, Units
from hortcast.site import Site
from hortcast.steering.effects import LEVELS
from hortcast.steering.parser import NIGHT

DECIMALS = {"temp_air": 1, "relative_humidity": 0, "co2": 0, "vpd": 2}
_MARKED_ON = {
    "dew_point_margin": "relative_humidity",
    "dew_point": "relative_humidity",
    "humidity_deficit": "vpd",
}
_HOURS_BEFORE = 12
_NEAR = 0.3  # of a chart's range, within which a limit is drawn though it is not likely to be broken


def tonight_blocks(
    site: Site, forecast: Forecast, risks: Sequence[Risk], is_current: bool, units: Units = METRIC
) -> list[Block]:
    """A sentence, and a few large figures."""
    times = forecast.times.tz_convert(site.timezone)[:DAY_HOURS]
    is_night = times.hour.isin(clock_hours(*NIGHT))
    # In the small hours, it is the night to come that can still be steered.
    nights = np.split(np.flatnonzero(is_night), np.flatnonzero(np.diff(np.flatnonzero(is_night)) > 1) + 1)
    night, day = max(nights, key=len), np.flatnonzero(~is_night)
    wanted = (
        ("Coolest tonight", "temp_air", night, np.min),
        ("Dampest tonight", "relative_humidity", night, np.max),
        ("Warmest by day", "temp_air", day, np.max),
        ("Mean temperature", "temp_air", np.arange(len(times)), np.mean),
    )
    tiles = {}
    for title, name, hours, extreme in wanted:
        if name in forecast.variables and len(hours):
            figures = units.of(
                np.quantile(extreme(forecast.paths(name)[:, hours], axis=1), LEVELS), unit(name)
            )
            (low, middle, high), measure = (
                (f"{figure:.{DECIMALS[name]}f}" for figure in figures),
                units.name(unit(name)),
            )
            shown = title if is_current else title.replace("tonight", "that night")
            tiles[title] = Tile(shown, middle, measure, f"Likely {low} to {high}\u00a0{measure}")
    if not is_current:
        return [
            Lead(
                f"There is no forecast for tonight. The data ends on {times[0].day} {times[0]:%B %Y at %H:%M}, "
                "and this is what was then to come."
            ),
            Grid(list(tiles.values())),
        ]
    words = {"Coolest tonight": "cools to about", "Dampest tonight": "reaches a humidity of about"}
    rollout = " and ".join(
        f"{text} {tiles[title].value}\u00a0{tiles[title].unit}"
        for title, text in words.items()
        if title in tiles
    )
    verdict = _verdict(risks, len(site_limits(site, forecast)[1]))
    return [
        Lead(f"Tonight the house {rollout}; {verdict}." if rollout else f"{verdict.capitalize()}."),
        Grid(list(tiles.values())),
    ]


def _verdict(risks: Sequence[Risk], unjudged: int) -> str:
    gap = f"{unjudged} risk{'s are' if unjudged > 1 else ' is'} not judged"
    local = max(risks, key=lambda risk: risk.highest, default=None)
    if local and local.worst_spot and risks[0].probability < WORTH_NAMING <= local.highest:
        verdict = (
            f"the risk of {_in_a_sentence(local)} is {in_words(local.highest)} at {local.worst_spot.name}"
        )
        return f"{verdict}, though low for the house as a whole" + f", and {gap}" * bool(unjudged)
    if not risks or risks[0].probability < WORTH_NAMING:
        return (
            f"{gap}, and no other is above {100 * WORTH_NAMING:.0f} %"
            if unjudged and risks
            else gap
            if unjudged
            else "no crop risk is in sight"
        )
    first = risks[0]
    when = (
        ", and under way"
        if first.under_way
        else f", from about {first.onset:%a %H:%M}"
        if first.onset
        else ""
    )
    degree = "high" if first.probability >= LIKELY else "the one to watch"
    verdict = f"the risk of {_in_a_sentence(first)} is {degree} ({in_words(first.probability)}{when})"
    return verdict + f", and {gap}" * bool(unjudged)


def _in_a_sentence(risk: Risk) -> str:
    name = risk.limit.label
    return name if name[:2].isupper() else name[0].lower() + name[1:]


def climate_plots(site: Site, forecast: Forecast, risks: Sequence[Risk], units: Units = METRIC) -> list[Plot]:
    """Each variable and the VPD after the last hours as measured, with the limits and the hours at risk."""
    whole, plots = with_moist_air(forecast), []
    times = hours_drawn(forecast)
    measured = site.hourly.reindex(index=times, columns=CLIMATE).where(
        pd.Series(times < forecast.times[0], times), axis=0
    )
    measured["vpd"] = air.vpd(measured["temp_air"].to_numpy(), measured["relative_humidity"].to_numpy())
    for name in [name for name in (*CLIMATE, "vpd") if name in whole.variables]:
        bands = np.pad(
            np.quantile(whole.paths(name), LEVELS, axis=0),
            ((0, 0), (_HOURS_BEFORE, 0)),
            constant_values=np.nan,
        )
        low, high, at_risk, limits = np.nanmin(bands), np.nanmax(bands), np.zeros(len(times), bool), []
        for risk in risks:
            limit, is_named = risk.limit, risk.probability >= WORTH_NAMING
            if is_named and _MARKED_ON.get(limit.variable, limit.variable) == name:
                at_risk[_HOURS_BEFORE:] |= likely_hours(limit, forecast)
            is_near = low - _NEAR * (high - low) <= limit.threshold <= high + _NEAR * (high - low)
            if limit.variable == name and (is_named or (is_near and limit.rule == "spell")):
                level = units.of(limit.threshold, unit(name))
                limits.append((f"{limit.label} {level:.{DECIMALS[name]}f} {units.name(unit(name))}", level))
        shown, colour = units.of(bands, unit(name)), COLOURS.index(VARIABLE_COLOURS.get(name, COLOURS[3]))
        lines = [
            Line("Measured", units.of(measured[name].to_numpy(float), unit(name))),
            Line("Forecast", shown[1], colour, band=shown[::2]),
        ]
        caption = (
            "9 hours in 10 should fall inside the band."
            + " The shaded hours are those at risk." * bool(at_risk.any())
        )
        plots.append(
            Plot(
                label(name),
                units.name(unit(name)),
                times.tz_convert(site.timezone),
                lines,
                caption,
                limits,
                at_risk,
            )
        )
    return plots


def hours_drawn(forecast: Forecast) -> pd.DatetimeIndex:
    """Those of a climate forecast, and some before it."""
    return pd.date_range(end=forecast.times[-1], periods=_HOURS_BEFORE + len(forecast.times), freq="h")
