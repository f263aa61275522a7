"""What a run finds out about one forecast."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from hortcast.evaluation.replay import Replay
from hortcast.forecast import Forecast
from hortcast.report.page import Section


@dataclass(frozen=True, eq=False)
class Findings:
    """A forecast's track record, and what is told of it.

    Attributes:
        backtest: None when the data is long enough to forecast from, but too short to replay.
        beats_baseline: Whether the backtest's mean error is below the best naive baseline's; None without one.
        summary: This target's part of ``summary.json``.
        details: Sections for the end of the report.
        extras: Other forecasts by the same model, by name, each with what is told of it.
    """

    backtest: Replay | None
    beats_baseline: bool | None
    summary: dict[str, Any]
    section: Section
    details: Sequence[Section] = ()
    extras: Mapping[str, tuple[Forecast, "Findings"]] = field(default_factory=dict)
