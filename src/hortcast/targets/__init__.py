"""What climate, heat, electricity and harvest each are."""

import pandas as pd

from hortcast.errors import InputError
from hortcast.periods import DAY, HOUR, WEEK
from hortcast.site import Site
from hortcast.targets.base import Target
from hortcast.targets.climate import Climate
from hortcast.targets.days import Energy, Harvest

_ENERGY_RULES = {"yesterday": "Same as yesterday", "last_week": "Last week's average"}
_TARGETS = (
    Climate(
        "climate",
        step=HOUR,
        horizon=24,
        longest=48,
        baselines={
            "persistence": "Same as now",
            "yesterday": "Same as yesterday",
            "last_week": "Last week's profile",
        },
        stale_after=3 * HOUR,
        fair_test=WEEK,
    ),
    *(
        Energy(
            name, DAY, horizon=7, longest=91, baselines=_ENERGY_RULES, stale_after=3 * DAY, fair_test=3 * WEEK
        )
        for name in ("heat", "electricity")
    ),
    Harvest(
        "harvest",
        step=WEEK,
        horizon=4,
        longest=13,
        baselines={"run_rate": "The last three weeks' rate"},
        stale_after=2 * WEEK,
        fair_test=6 * WEEK,
    ),
)
BY_NAME: dict[str, Target] = {target.name: target for target in _TARGETS}


def target_named(name: str) -> Target:
    """The target, or an error that lists them."""
    if name not in BY_NAME:
        raise InputError(f"There is no target {name!r}. Choose from: {', '.join(BY_NAME)}.")
    return BY_NAME[name]


def data_ends(site: Site) -> dict[str, pd.Timestamp]:
    """``Target.data_end`` of each target that has any readings."""
    return {name: end for name, target in BY_NAME.items() if (end := target.data_end(site)) is not None}
