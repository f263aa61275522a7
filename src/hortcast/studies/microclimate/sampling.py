"""How a whole season's correlation between two variables depends on when they are read (section 4.3, figure S2)."""

from itertools import combinations

import pandas as pd

from hortcast.charts.style import COLOURS, Chart, chart, drawing
from hortcast.glossary import label
from hortcast.periods import DAY_HOURS

INTERVALS = (1, 3, 6, 12, DAY_HOURS)  # hours between readings


def sampled_correlations(measured: pd.DataFrame, timezone: str) -> pd.DataFrame:
    """Pearson's ``value`` by ``interval``, local ``hour`` of the day's first reading, ``target`` and ``against``."""
    clock = pd.DatetimeIndex(measured.index).tz_convert(timezone).hour
    found = [
        (interval, hour, first, second, rows[first].corr(rows[second]))
        for interval in INTERVALS
        for hour, rows in measured.groupby(clock % interval)
        for first, second in combinations(measured, 2)
    ]
    return pd.DataFrame(found, columns=["interval", "hour", "target", "against", "value"])


def sampling_chart(correlations: pd.DataFrame) -> Chart:
    """By the hour of a daily reading, and the range at each interval."""
    with drawing(height=4.6) as figure:
        by_hour, by_interval = figure.subplots(2, sharey=True)
        pairs = correlations.groupby(["target", "against"], sort=False)
        for shift, ((first, second), rows) in enumerate(pairs):
            daily, colour = rows[rows["interval"] == DAY_HOURS], COLOURS[shift]
            title = f"{label(first)}, {label(second)}"
            by_hour.plot(daily["hour"], daily["value"], ".-", color=colour, label=title)
            places = rows["interval"].map(INTERVALS.index) + 0.15 * (shift - 1)
            by_interval.plot(places, rows["value"], ".", color=colour)
        by_hour.set(xlabel="Read once a day, at this hour", ylabel="Correlation", ylim=(-1, 1))
        by_interval.set(xlabel="Hours between readings", ylabel="Correlation")
        by_interval.set_xticks(range(len(INTERVALS)), list(map(str, INTERVALS)))
        figure.legend(loc="outside lower center", ncols=2)
        return chart(
            figure,
            "The whole season's correlation, from some of its hours. Below, a dot for each hour of starting.",
        )
