"""Everything that a run finds out about one target."""

from dataclasses import dataclass
from typing import Any

from hortcast.evaluation.backtest import Backtest
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.report.page import Section
from hortcast.status import Status


@dataclass(frozen=True, eq=False)
class Outcome:
    """A fitted model, its forecast and its track record.

    Attributes:
        backtest: None when the data is long enough to forecast from, but too short to replay.
        beats_baseline: Whether the backtest's mean error is below the best naive baseline's; None without one.
        summary: This target's part of ``summary.json``.
    """

    model: Forecaster
    forecast: Forecast
    backtest: Backtest | None
    beats_baseline: bool | None
    summary: dict[str, Any]
    section: Section
    status: Status
