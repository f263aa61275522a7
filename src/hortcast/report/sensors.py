"""How the climate differs from probe to probe."""

import numpy as np

from hortcast.charts.plot import STYLES, Line, Plot
from hortcast.forecast import Forecast
from hortcast.glossary import label, quantity_and_probe, unit
from hortcast.report.page import Grid, Note, Section
from hortcast.report.units import METRIC, Units
from hortcast.site import Site
from hortcast.steering.effects import LEVELS


def sensors_section(site: Site, house: Forecast, probes: Forecast, units: Units = METRIC) -> Section:
    """A chart of the spread for each quantity, and the probes that are in doubt."""
    names = {
        quantity: [name for name in probes.variables if quantity_and_probe(name)[0] == quantity]
        for quantity in house.variables
    }
    plots = [_spread(house, probes, quantity, own, units) for quantity, own in names.items() if own]
    doubts = [Note(str(fault)) for fault in site.probe_faults if fault.until is None]
    return Section("Around the house", [*doubts, Grid(plots)])


def _spread(house: Forecast, probes: Forecast, quantity: str, names: list[str], units: Units) -> Plot:
    paths = probes.samples[..., [probes.variables.index(name) for name in names]]
    medians = units.of(np.median(paths, axis=0), unit(quantity))
    extremes = (
        np.quantile(paths.min(axis=-1), LEVELS[0], axis=0),
        np.quantile(paths.max(axis=-1), LEVELS[-1], axis=0),
    )
    middle = units.of(np.median(house.paths(quantity), axis=0), unit(quantity))
    lines = [Line("The house", middle, band=units.of(np.array(extremes), unit(quantity)))]
    for word, probe, colour, style in (
        ("Lowest", medians.min(axis=0).argmin(), 0, STYLES[1]),
        ("Highest", medians.max(axis=0).argmax(), 1, STYLES[2]),
    ):
        lines.append(Line(f"{word}: {quantity_and_probe(names[probe])[1]}", medians[:, probe], colour, style))
    caption = f"The band should hold all {len(names)} probes at once, 9 hours in 10."
    return Plot(
        f"{label(quantity)} by probe",
        units.name(unit(quantity)),
        house.times.tz_convert(house.timezone),
        lines,
        caption,
    )
