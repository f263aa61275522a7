"""What an offline report adds to a bulletin: whole backtests, and what drives each forecast."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.evaluation.backtest import Backtest
from hortcast.evaluation.own_backtests import (
    MODEL,
    Fits,
    beats_baseline,
    climate_backtest,
    daily_backtest,
    replay_recent_climate,
    week_backtest,
)
from hortcast.evaluation.risks import RiskRecord, risk_records
from hortcast.evaluation.track_record import past_forecasts
from hortcast.explanation import explain
from hortcast.explanation.forecasts.result import Explanation
from hortcast.faults.exclusion import past_mended
from hortcast.forecasters.catalogue import fit
from hortcast.messages import Message, Reader
from hortcast.outlook import Outlook
from hortcast.pipeline.bulletin import HOURS, WEEK_AHEAD, Bulletin, Subject
from hortcast.pipeline.issuing import issue
from hortcast.report.backtests import backtest_blocks
from hortcast.report.bulletin import bulletin_sections
from hortcast.report.drivers import drivers_section
from hortcast.report.page import Block, Grid, Note, Section, render
from hortcast.report.quality import quality_section, questions_section
from hortcast.report.risk import by_label, record_blocks, reliability_charts
from hortcast.site import Site

OnStep = Callable[[Message], None]


@dataclass(frozen=True, eq=False)
class Review:
    """The ``backtests`` of a bulletin's subjects, why any are ``untested``, and the ``explanations`` by target."""

    backtests: dict[Subject, Backtest] = field(default_factory=dict)
    untested: dict[Subject, Message] = field(default_factory=dict)
    explanations: dict[str, Explanation] = field(default_factory=dict)
    risk_records: dict[str, RiskRecord] = field(default_factory=dict)

    def has_skill(self, target: str) -> bool | None:
        """Whether its mean error is below the best naive baseline's; None without a backtest."""
        backtest = self.backtests.get(Subject(target))
        return beats_baseline(backtest) if backtest else None

    def test(self, subject: Subject, backtest: Callable[[], Backtest]) -> None:
        """Run a backtest, unless it has been run."""
        try:
            if subject not in self.backtests | self.untested:
                self.backtests[subject] = backtest()
        except NotEnoughData as reason:
            self.untested[subject] = reason.message

    def complete(self, site: Site, bulletin: Bulletin, fits: Fits, on_step: OnStep) -> Self:
        """Test and explain all that the bulletin has. A forecast under a plan cannot be explained."""
        for subject, issued in bulletin.issued.items():
            target, outlook, forecast = subject.target, issued.outlook, issued.forecast
            if subject == WEEK_AHEAD:
                self.test(subject, partial(week_backtest, site, fits, outlook))
                continue
            on_step(Message("command.reviewing", target=target))
            model = bulletin.models[target]
            if subject == HOURS:
                self.test(subject, partial(climate_backtest, site, fits, bool(forecast.weather)))
            else:
                self.test(subject, partial(daily_backtest, site, target, outlook, model.name, fits.seed))
            if not forecast.plan:
                found = explain(
                    model,
                    past_mended(site, issued.faults).for_models,
                    replace(outlook, plan=None),
                    seed=fits.seed,
                )
                self.explanations[target] = found.of_variables(forecast.variables)
        if hourly := self.backtests.get(HOURS):
            chances = {each.origin: each.chances for each in past_forecasts(site, hourly.replays[MODEL])}
            self.risk_records.update(risk_records(site, chances, hourly.target.horizon))
        return self


def issue_and_review(
    site: Site,
    outlook: Outlook,
    source: Message | None,
    now: pd.Timestamp,
    subjects: Sequence[Subject],
    models: Mapping[str, str],
    seed: int,
    on_step: OnStep = lambda step: None,
) -> tuple[Bulletin, Review]:
    """For a house with no forecasts on record, whose track record is the end of its backtests.

    Args:
        models: By target, the name of a model that must be fitted. Any other target gets the default, or a failure.
    """
    on_step(Message("command.forecasting"))
    fitted = {target: fit(site, target, name, seed) for target, name in models.items()}
    fits, review, past = Fits(models.get("climate", "default"), seed), Review(), {}
    if "climate" in fitted:
        past["climate"] = replay_recent_climate(site, fits)
    for subject in subjects:
        if (target := subject.target) not in ("climate", *site.log.withheld):
            model = models.get(target, "default")
            review.test(subject, partial(daily_backtest, site, target, outlook, model, seed))
            if backtest := review.backtests.get(subject):
                past[target] = past_forecasts(site, backtest.replays[MODEL])
    bulletin = issue(site, outlook, now, subjects, models=fitted, past=past, source=source, seed=seed)
    return bulletin, review.complete(site, bulletin, fits, on_step)


def report_of(site: Site, bulletin: Bulletin, review: Review, reader: Reader) -> str:
    """The offline report: the bulletin as the service's page shows it, then the review and the data's quality."""
    sections = bulletin_sections(bulletin, reader)
    faults = [sections.pop(fault.id) for fault in bulletin.faults]
    status = sections.pop("status")
    if not bulletin.climate:
        status = replace(status, blocks=[*status.blocks, Message("report.risks_unjudged")])
    drivers = [
        drivers_section(review.explanations[target], review.has_skill(target), reader)
        if target in review.explanations
        else Section(Message("report.why", target=target), [Message("report.not_explained")])
        for target in dict.fromkeys(subject.target for subject in bulletin.issued)
    ]
    backtests = [_backtest(site, bulletin, review, subject, reader) for subject in bulletin.issued]
    ends = [
        Section(Message("report.drivers"), drivers),
        Section(Message("report.backtests"), [Message("report.backtests_lead"), *backtests]),
    ]
    shown = [*faults, status, questions_section(site), *sections.values(), *(ends if bulletin.issued else ())]
    title, now = site.config.name or Message("report.untitled"), bulletin.now.tz_convert(site.timezone)
    subtitle = Message("report.local_times", timezone=site.timezone)
    return render(title, subtitle, [*shown, quality_section(site, reader)], now, reader)


def _backtest(site: Site, bulletin: Bulletin, review: Review, subject: Subject, reader: Reader) -> Section:
    issued = bulletin[subject]
    title = Message("report.week_ahead" if subject == WEEK_AHEAD else f"report.target_{subject.target}")
    if subject in review.untested:
        return Section(title, [Note(Message("report.untested", reason=review.untested[subject]))])
    knew_picks = subject.target == "harvest" and issued.outlook.picks is not None
    blocks: list[Block] = [
        Message("report.model", model=issued.model) if subject == HOURS else None,
        Message("report.knew_picks") if knew_picks else None,
        *backtest_blocks(site, review.backtests[subject], reader),
    ]
    if subject == HOURS:
        records = by_label(issued.risks, review.risk_records)
        scores = [*record_blocks(records, False, reader), Grid(reliability_charts(records, reader))]
        blocks.append(Section(Message("report.crop_risk"), scores, folded=True))
    return Section(title, blocks)
