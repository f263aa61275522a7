"""How the past forecasts in a bulletin's track record fared."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hortcast.evaluation.track_record import Score
from hortcast.messages import Amount, Message
from hortcast.periods import DAY, STEP_NAMES
from hortcast.report.page import Block, Bullets, Note, Section

if TYPE_CHECKING:
    from hortcast.pipeline.bulletin import Issued


def track_record_blocks(issued: Issued) -> list[Block]:
    """A warning if the naive forecast has done as well; and folded away, the scores."""
    forecast, scores = issued.forecast, issued.scores
    if not scores:
        return [Message("report.not_checked_yet")]
    rule = Message("report.rule_yesterday")
    if forecast.step >= DAY:
        rule = Message("report.rule_last_step", step=STEP_NAMES[forecast.step])
    knew_weather = any(score.knew_weather for score in scores.values())
    most = max(scores.values(), key=lambda score: score.days)
    blocks: list[Block] = [
        Message("report.checked", forecasts=most.forecasts, replayed=most.replayed, days=most.days),
        Bullets([score_line(name, score, forecast.unit(name), rule) for name, score in scores.items()]),
        Note(Message("report.knew_weather")) if knew_weather else None,
        Message("faults.left_out", hours=issued.hours_left_out) if issued.hours_left_out else None,
    ]
    beaten = [name for name, score in scores.items() if score.mae >= score.mae_naive > 0]
    warning = Note(Message("report.no_better", variables=beaten, rule=rule)) if beaten else None
    return [warning, Section(Message("report.can_you_trust_it"), blocks, folded=True)]


def score_line(name: str, score: Score, measure: str, rule: Message) -> Message:
    """One variable's errors beside those of a naive ``rule``."""
    if np.isnan(score.mae_naive):
        return Message("report.coverage_alone", variable=name, coverage=score.coverage)
    own, naive = Amount.alike([score.mae, score.mae_naive], measure, figures=2, is_change=True)
    return Message("report.score", variable=name, own=own, naive=naive, rule=rule, coverage=score.coverage)
