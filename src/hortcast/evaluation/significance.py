"""Tests that stay honest when errors are correlated in time.

Both use the equal-weighted cosine estimate of long-run variance with its Student t reference
(Lazarus, Lewis, Stock and Watson, 2018), which rejects too often far less than Newey and West's does.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, special


class Verdict(NamedTuple):
    """An estimate, its t statistic, and the two-sided probability of one as large under the null."""

    estimate: float
    statistic: float
    p_value: float


def diebold_mariano(first_loss: np.ndarray, second_loss: np.ndarray) -> Verdict:
    """Whether two forecasts' losses, in time order, have the same mean (Diebold and Mariano, 1995).

    A negative estimate favours the first. Outcomes that either lacks are left out.
    """
    difference = first_loss - second_loss
    difference = difference[~np.isnan(difference)]
    return _test(float(difference.mean()), difference) if len(difference) > 2 else Verdict(*[np.nan] * 3)


def wald_slope(cause: np.ndarray, effect: np.ndarray) -> Verdict:
    """The Wald test that the least-squares slope of ``effect`` on ``cause``, both in time order, is zero."""
    if len(cause) < 3 or np.ptp(cause) == 0:
        return Verdict(*[np.nan] * 3)
    centred, response = cause - cause.mean(), effect - effect.mean()
    slope = float(centred @ response / (centred @ centred))
    return _test(slope, centred * (response - slope * centred) / centred.var())


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's (1979) correction for testing many hypotheses. NaN stays NaN, and is not counted."""
    from statsmodels.stats.multitest import multipletests

    corrected, tested = np.array(p_values, float), ~np.isnan(p_values)
    if tested.any():
        corrected[tested] = multipletests(corrected[tested], method="holm")[1]
    return corrected


def _test(estimate: float, influence: np.ndarray) -> Verdict:
    count = len(influence)
    terms = max(int(0.4 * count ** (2 / 3)), 1)
    variance = np.mean(fft.dct(influence, norm="ortho")[1 : terms + 1] ** 2) / count
    statistic = float(estimate / (np.sqrt(variance) + 1e-300))
    return Verdict(estimate, statistic, float(2 * special.stdtr(terms, -abs(statistic))))
