"""The default climate model on the study's origins. Like the networks, it gets hourly means and no weather ahead."""

from dataclasses import replace

import numpy as np

from hortcast.evaluation import scores
from hortcast.forecasters.catalogue import fit
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.periods import HOUR
from hortcast.site import Site
from hortcast.studies.microclimate.protocols import LEAD, Dataset
from hortcast.studies.microclimate.trials import Result

DEFAULT = "default"
_SAMPLES, _AT_ONCE = 400, 64


def fitted_default(site: Site, dataset: Dataset) -> ClimateForecaster:
    """Fitted once, to all that was measured before the first test forecast."""
    model = fit(_known_after(site, dataset, dataset.split(0)[2][0]), "climate", DEFAULT)
    assert isinstance(model, ClimateForecaster)
    return model


def default_result(model: ClimateForecaster, site: Site, dataset: Dataset) -> Result:
    """As ``run_trial``'s, from the mean and covariance of its paths. NaN where it would not forecast a variable."""
    test, variables = dataset.split(0)[2], list(dataset.measured)
    paths = np.full((_SAMPLES, len(test), len(variables)), np.nan)
    for first in range(0, len(test), _AT_ONCE):
        known = [_known_after(site, dataset, row) for row in test[first : first + _AT_ONCE]]
        for position, made in enumerate(model.predict_many(known, horizon=LEAD, samples=_SAMPLES), first):
            for name in set(made.variables) & set(variables):
                paths[:, position, variables.index(name)] = made.paths(name)[:, -1]
    centre, covariance = scores.moments(paths)
    return {"rows": test, "centre": centre, "covariance": covariance}


def _known_after(site: Site, dataset: Dataset, row: int) -> Site:
    return replace(site, fine=None).before(dataset.measured.index[row] + HOUR)
