"""What this grower would set."""

import pandas as pd

from hortcast.errors import InputError
from hortcast.faults.exclusion import as_usual, recent_faults
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, WEEK_DAYS
from hortcast.site import Site

WEEK_HOURS = WEEK_DAYS * DAY_HOURS
MOST_HOURS = 13 * WEEK_HOURS  # as far as any forecast goes


def usual_plan(
    site: Site, weather: pd.DataFrame | Outlook | None = None, hours: int = WEEK_HOURS
) -> pd.DataFrame:
    """The settings that the last two weeks lead one to expect, by the hour in UTC, from where the climate ends.

    Lamps and screens follow the ``weather``. The columns are the settings that the house logs. The heating,
    ventilation and CO₂ setpoints are always among them if their climate is measured: where they are not logged,
    they are read from it, without the hours under a fault.
    """
    if not 1 <= hours <= MOST_HOURS:
        raise InputError(Message("what_if.usual_hours", most=MOST_HOURS, hours=hours))
    return Rollout.of(as_usual(site, recent_faults(site)), Outlook.of(site, weather), hours, [None]).frame(0)
