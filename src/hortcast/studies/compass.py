"""The wind's direction in degrees, where a weather station logs a point of the compass as 1, 2, 4 … 128."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.glossary import AS_READ, COMPASS_CODE
from hortcast.periods import HOUR
from hortcast.site import Site

WIND = "wind_direction"
_POINTS = 8
_LEAST_CODES = 0.25  # of the readings; with fewer, the column holds something else, such as degrees
_CODED = COMPASS_CODE + AS_READ


def with_wind_in_degrees(site: Site) -> Site:
    """The site with such a code replaced by ``wind_direction``: a mean of codes is no direction.

    We take 1 for north and go clockwise, which makes Bleiswijk's commonest code, 32, its prevailing south-west.
    """
    finest = site.fine if site.fine is not None and _CODED in site.fine else site.hourly
    if WIND in site.hourly or _CODED not in finest:
        return site
    point = np.log2(finest[_CODED].where(finest[_CODED] > 0))
    is_code = ((point - point.round()).abs() < 0.01) & (point < _POINTS)  # and not a mean of two
    if is_code.sum() <= _LEAST_CODES * point.count():
        return site
    arrows = pd.Series(np.exp(2j * np.pi * point[is_code].round() / _POINTS))
    hours = arrows.groupby(site.hourly.index[0] + (arrows.index - site.hourly.index[0]) // HOUR * HOUR).sum()

    def replaced(table: pd.DataFrame, by: pd.Series) -> pd.DataFrame:
        degrees = pd.Series(np.angle(by, deg=True).round(6) % 360, by.index)
        return table.drop(columns=_CODED).assign(**{WIND: degrees})

    return replace(
        site,
        hourly=replaced(site.hourly, hours),
        fine=site.fine if finest is site.hourly else replaced(finest, arrows),
    )
