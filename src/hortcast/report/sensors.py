"""How the climate differs from probe to probe."""

import numpy as np

from hortcast.charts.plot import STYLES, Line, Plot
from hortcast.forecast import Forecast
from hortcast.glossary import quantity_and_probe, unit
from hortcast.messages import Message, Reader
from hortcast.report.page import Grid, Note, Section
from hortcast.site import Site
from hortcast.steering.effects import LEVELS


def sensors_section(site: Site, house: Forecast, probes: Forecast, reader: Reader) -> Section:
    """A chart of the spread for each quantity, and the probes that are in doubt."""
    names = {
        quantity: [name for name in probes.variables if quantity_and_probe(name)[0] == quantity]
        for quantity in house.variables
    }
    plots = [_spread(house, probes, quantity, own, reader) for quantity, own in names.items() if own]
    faults = [Note(fault.message) for fault in site.probe_faults if fault.until is None]
    return Section(Message("report.around_the_house"), [*faults, Grid(plots)])


def _spread(house: Forecast, probes: Forecast, quantity: str, names: list[str], reader: Reader) -> Plot:
    paths = probes.samples[..., [probes.variables.index(name) for name in names]]
    measure, times = unit(quantity), house.times.tz_convert(house.timezone)
    medians = reader.convert(np.median(paths, axis=0), measure)
    low = np.quantile(paths.min(axis=-1), LEVELS[0], axis=0)
    high = np.quantile(paths.max(axis=-1), LEVELS[-1], axis=0)
    middle = reader.convert(np.median(house.paths(quantity), axis=0), measure)
    lines = [Line(reader("chart.the_house"), middle, band=reader.convert(np.array([low, high]), measure))]
    for code, probe, colour, style in (
        ("chart.lowest_probe", medians.min(axis=0).argmin(), 0, STYLES[1]),
        ("chart.highest_probe", medians.max(axis=0).argmax(), 1, STYLES[2]),
    ):
        title = reader(code, probe=quantity_and_probe(names[probe])[1])
        lines.append(Line(title, medians[:, probe], colour, style))
    caption = reader("chart.probes_band", count=len(names))
    return Plot(reader("chart.by_probe", quantity=quantity), reader.unit(measure), times, lines, caption)
