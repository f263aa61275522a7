"""The service's plans, prices, what-if answers, advice and comparisons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.evaluation.status import Status
from hortcast.forecasters.rollout import Rollout
from hortcast.ingest.plan_file import read_plan
from hortcast.ingest.prices import read_prices
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import HOUR, WEEK
from hortcast.pipeline.bulletin import HOURS
from hortcast.pipeline.questions import TWO_DAYS, baseline_for, baseline_in
from hortcast.plan import Plan
from hortcast.service.store import schedules
from hortcast.service.store.database import Entry
from hortcast.service.work import advice_log
from hortcast.service.work.bulletins import NoForecast
from hortcast.service.work.patches import amended
from hortcast.site import Site
from hortcast.steering.advice.advise import advise_on
from hortcast.steering.advice.result import Advice
from hortcast.steering.comparison.compare import Comparison, compare
from hortcast.steering.effects import Baseline, Effects
from hortcast.steering.parser import Degrees
from hortcast.steering.scenarios import MOST_HOURS, Scenario, require_possible
from hortcast.steering.usual import usual_plan
from hortcast.steering.what_if import try_scenarios
from hortcast.targets import data_ends
from hortcast.targets.climate import forecast_start

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

_HABIT, _MOST_RECORDS = 2 * WEEK, 400  # the advice that bears on a usual plan
_MOST_COUNTED = 1000  # of the latest records, in the running total
Prices = Mapping[str, float] | None


class Steering:
    """What may be asked of the sites of a ``Live``."""

    def __init__(self, live: "Live") -> None:
        self.live, self.store = live, live.store

    def ahead(self, entry: Entry) -> tuple[Site, Outlook]:
        """All that a plan bears on, as it is known now."""
        site, outlook, _ = self.live.bulletins.known(entry, "heat")
        if "climate" not in data_ends(site):
            raise NotEnoughData(Message("service.plan_needs_climate"))
        return site, outlook

    def set_plan(self, name: str, file: Path | None) -> None:
        """Have the site forecast under the plan in a file from now on; None goes back to no plan."""
        with self.live.changing(name):
            entry, plan = self.store.entry(name), None
            schedules.drop_if_damaged(self.store, entry, "plan")
            if file:
                site, outlook = self.ahead(entry)
                plan = Plan.of(site, read_plan(file, site))
                require_possible(file.name, plan, Rollout.of(site, outlook, MOST_HOURS, [plan]), run=1)
            schedules.save(
                self.store, entry, "plan", plan and (plan.settings if plan.finer is None else plan.finer)
            )

    def plan(self, name: str) -> dict[str, Any]:
        """What is left of the site's plan, and its usual one for a week, as JSON."""
        site, outlook = self.ahead(self.store.entry(name))
        rows = outlook.plan and schedules.as_rows(outlook.plan.settings, site.timezone)
        return {
            "site": name,
            "plan": rows,
            "usual": schedules.as_rows(usual_plan(site, outlook), site.timezone),
        }

    def set_prices(self, name: str, file: Path | None, answers: dict[str, Any] | None = None) -> None:
        """Lay the prices of power in a file over those that the site keeps; None removes them all.

        Args:
            answers: Changes to the settings that it is read under. Those under ``prices`` are saved with it.
        """
        with self.live.changing(name):
            entry, hours = self.store.entry(name), None
            schedules.drop_if_damaged(self.store, entry, "prices")
            if file:
                site, hours = self.prices_in(name, file, answers)
                earlier = schedules.stored(self.store, entry, "prices", forecast_start(site))
                hours = hours if earlier is None else hours.combine_first(earlier)
                if answers and "prices" in answers:
                    self.live.draft(name, {"prices": answers["prices"]}).save()
            schedules.save(self.store, entry, "prices", hours)

    def prices_in(self, name: str, file: Path, answers: dict[str, Any] | None) -> tuple[Site, pd.DataFrame]:
        """The site under some answers about a file, and that file's ``price`` for each of its hours ahead."""
        entry = self.store.entry(name)
        site = replace(self.ahead(entry)[0], config=amended(entry.config, answers or {}))
        start = forecast_start(site)
        hours = read_prices(file, site).loc[start : start + (MOST_HOURS - 1) * HOUR].to_frame("price")
        if hours.empty:
            raise InputError(
                Message("service.no_prices_ahead", file=file, start=start.tz_convert(site.timezone))
            )
        return site, hours

    def prices(self, name: str) -> dict[str, Any]:
        """The prices that the site keeps for the hours ahead, as JSON."""
        entry = self.store.entry(name)
        self.live.fetching.prices.wait_for(entry)
        site = self.ahead(entry)[0]
        kept, fetched = self.prices_of(entry, site), self.live.fetching.prices.of(entry)
        rows = [] if kept is None else schedules.as_rows(kept.to_frame(), site.timezone)
        return {"site": name, "prices": rows} | ({"credit": fetched.credit} if fetched else {})

    def prices_of(self, entry: Entry, site: Site, given: Prices = None) -> pd.Series | None:
        """Those that are given; or else those that the site keeps, and for other hours those of its zone."""
        if given:
            return pd.Series(given)
        start, fetched = forecast_start(site), self.live.fetching.prices.of(entry)
        kept = schedules.stored(self.store, entry, "prices", start)
        prices = None if kept is None else kept["price"]
        if fetched and len(ahead := fetched.prices.loc[start:]):
            return ahead if prices is None else prices.combine_first(ahead)
        return prices

    def _sources(self, entry: Entry, given: Prices) -> list[Message]:
        """Notes on where the weather and the prices of an answer came from, or why they did not."""
        notes, feed = [self.live.bulletins.known(entry, "heat").source], self.live.fetching.prices
        if not given:
            fetched, failure = feed.of(entry), feed.failure(entry)
            notes.append(fetched.credit if fetched else None)
            if failure:
                notes.append(
                    Message("day_ahead.not_renewed" if fetched else "day_ahead.unavailable", reason=failure)
                )
        return [note for note in notes if note]

    def what_if(
        self,
        name: str,
        scenarios: Mapping[str, Scenario],
        hours: int | None,
        prices: Prices,
        degrees: Degrees,
    ) -> tuple[Status, Effects]:
        """The status of the site's forecast, and what other plans would change of it."""
        entry, site, outlook, baseline = self._start(name)
        power = self.prices_of(entry, site, prices)
        effects = try_scenarios(
            site, outlook, baseline, scenarios, prices=power, hours=hours, degrees=degrees
        )
        return baseline.status, replace(effects, notes=(*effects.notes, *self._sources(entry, prices)))

    def advise(self, name: str, hours: int, prices: Prices) -> tuple[Advice, dict[str, Any]]:
        """Advice beside the site's own plan, or else its habit; and the record of it."""
        (entry, site, outlook, baseline), now = self._start(name), self.live.clock()
        earlier = advice_log.stored(
            self.store, entry, _MOST_RECORDS, since=(forecast_start(site) - _HABIT).timestamp()
        )
        usual = usual_plan(own := advice_log.without_advice(site, earlier), outlook, hours)
        if outlook.plan:
            usual.update(outlook.plan.settings)
        if not own.hourly.equals(site.hourly):  # the bulletin expects more of what was followed
            as_usual = replace(outlook, plan=Plan.of(site, usual))
            again = baseline_for(site, as_usual, now, baseline.model, is_tested=False)
            baseline = replace(again, status=baseline.status)
        power = self.prices_of(entry, site, prices)
        advice = advise_on(site, outlook, baseline, now, prices=power, usual=usual, hours=hours)
        advice = replace(advice, notes=(*advice.notes, *self._sources(entry, prices)))
        return advice, advice_log.keep(self.store, entry, advice, now)

    def past_advice(self, name: str, most: int, number: int | None = None) -> list[dict[str, Any]]:
        """The latest advice first, each with whether it was followed and what came of it."""
        entry = self.store.entry(name)
        records = advice_log.stored(self.store, entry, most, number)
        return advice_log.with_outcomes(records, self.ahead(entry)[0]) if records else []

    def savings(self, name: str) -> dict[str, Any]:
        """What the advice that was followed is estimated to have saved, as JSON."""
        entry = self.store.entry(name)
        return advice_log.savings(advice_log.stored(self.store, entry, _MOST_COUNTED), self.ahead(entry)[0])

    def compare(
        self, names: Sequence[str], start: date | None, end: date | None, reference: str | None
    ) -> Comparison:
        """Some sites, or else all that can be read, over the last 400 days at most."""
        sites, notes = {}, []
        for entry in [self.store.entry(name) for name in names] or self.store.entries():
            try:
                sites[entry.name] = replace(self.live.bulletins.site(entry, "heat"), fine=None, modelled=None)
            except InputError as reason:
                notes.append(Message("compare.left_out", house=entry.name, reason=reason.message))
        comparison = compare(sites, start, end, reference=reference)
        return replace(comparison, notes=(*notes, *comparison.notes))

    def _start(self, name: str) -> tuple[Entry, Site, Outlook, Baseline]:
        """What a question starts from. It is gathered again if a post has come in meanwhile."""
        self.live.fetching.prices.wait_for(self.store.entry(name))
        while True:
            entry, bulletin = self.store.entry(name), self.live.bulletins.of(name, [HOURS, TWO_DAYS])
            if HOURS in bulletin.failures:
                raise NoForecast(bulletin.failures[HOURS].message)
            site, outlook = self.ahead(entry)
            if (
                forecast_start(site) == bulletin[HOURS].data_end
                or self.store.entry(name).revision == entry.revision
            ):
                return entry, site, outlook, baseline_in(bulletin)
