"""The service's plans, prices, what-if answers, advice and comparisons."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.evaluation.status import Status
from hortcast.forecasters.rollout import Rollout
from hortcast.ingest.plan_file import read_plan, read_power_prices
from hortcast.outlook import Outlook
from hortcast.periods import HOUR, WEEK
from hortcast.pipeline.run import outlook_for
from hortcast.plan import Plan
from hortcast.service.routes.schemas import AdviceQuestion, Prices, Question
from hortcast.service.store import schedules
from hortcast.service.store.database import Conflict, Entry
from hortcast.service.work import advice_log
from hortcast.service.work.live import Live, state_of
from hortcast.site import Site
from hortcast.steering.advice.advise import advise
from hortcast.steering.advice.result import Advice
from hortcast.steering.comparison.compare import Comparison, compare
from hortcast.steering.effects import Effects
from hortcast.steering.prices import hourly_means
from hortcast.steering.questions import MOST_HOURS, require_possible
from hortcast.steering.usual import usual_plan
from hortcast.steering.what_if import what_if
from hortcast.targets import data_ends
from hortcast.targets.climate import forecast_start

_SITES_KEPT = 8  # in memory, so that a second question about a house is quick
_HABIT, _MOST_RECORDS = 2 * WEEK, 400  # the advice that bears on a usual plan


class Steering:
    """What may be asked of the sites of a ``Live``."""

    def __init__(self, live: Live) -> None:
        self.live, self.store = live, live.store
        self._loaded = lru_cache(_SITES_KEPT)(self._load)

    def ahead(self, entry: Entry) -> tuple[Site, Outlook]:
        """All that a plan bears on, as it is known now."""
        return self._loaded(entry.name, entry.id, state_of(entry, self.live.clock()))

    def set_plan(self, name: str, file: Path | None) -> None:
        """Have the site forecast under the plan in a file from now on; None goes back to no plan."""
        with self.live.changing(name):
            entry, plan = self.store.entry(name), None
            if file:
                site, outlook = self.ahead(entry)
                plan = Plan.of(site, read_plan(file, site))
                require_possible(file.name, plan, Rollout.of(site, outlook, MOST_HOURS, [plan]), run=1)
            schedules.save(
                self.store, entry, "plan", plan and (plan.settings if plan.finer is None else plan.finer)
            )

    def plan(self, name: str) -> dict[str, Any]:
        """What is left of the site's plan, and its usual one for a week, as JSON."""
        entry = self.store.entry(name)
        site, outlook = self.ahead(entry)
        usual = usual_plan(site, outlook)
        own = schedules.plan_of(self.store, entry, usual.index[0])
        rows = None if own is None else schedules.as_rows(own.settings, site.timezone)
        return {"site": name, "plan": rows, "usual": schedules.as_rows(usual, site.timezone)}

    def set_prices(self, name: str, file: Path | None) -> None:
        """Lay the prices of power in a file over those that the site keeps; None removes them all."""
        with self.live.changing(name):
            entry, hours = self.store.entry(name), None
            if file:
                site = self.ahead(entry)[0]
                start, given = forecast_start(site), read_power_prices(file, site)
                hourly = hourly_means(site, given).dropna()
                hours = hourly.loc[start : start + (MOST_HOURS - 1) * HOUR].to_frame("price")
                if hours.empty:
                    local = start.tz_convert(site.timezone)
                    raise InputError(
                        f"{file}: it has no price for the weeks from {local:%Y-%m-%d %H:%M}, where the data ends."
                    )
                earlier = schedules.stored(self.store, entry, "prices", start)
                hours = hours if earlier is None else hours.combine_first(earlier)
            schedules.save(self.store, entry, "prices", hours)

    def prices(self, name: str) -> dict[str, Any]:
        """The prices that the site keeps for the hours ahead, as JSON."""
        entry = self.store.entry(name)
        site = self.ahead(entry)[0]
        hours = schedules.stored(self.store, entry, "prices", forecast_start(site))
        return {"site": name, "prices": [] if hours is None else schedules.as_rows(hours, site.timezone)}

    def what_if(self, name: str, question: Question) -> tuple[Status, Effects]:
        """The effects of other plans beside the usual one, and the status of the climate's forecast."""
        status, entry = self._status(name), self.store.entry(name)
        site, outlook = self.ahead(entry)
        prices, model = self.prices_of(entry, site, question.prices), self.live.models.of(entry, site)
        return status, what_if(
            site, question.plans(), outlook, prices=prices, hours=question.hours, model=model
        )

    def advise(self, name: str, question: AdviceQuestion) -> tuple[Advice, dict[str, Any]]:
        """Advice beside the site's own plan, or else its habit; and the record of it."""
        status, entry, now = self._status(name), self.store.entry(name), self.live.clock()
        site, outlook = self.ahead(entry)
        start = forecast_start(site)
        earlier = advice_log.given(self.store, entry, _MOST_RECORDS, since=(start - _HABIT).timestamp())
        usual = usual_plan(advice_log.without_advice(site, earlier), outlook, question.hours)
        if (own := schedules.plan_of(self.store, entry, start)) is not None:
            usual.update(own.settings)
        prices, model = self.prices_of(entry, site, question.prices), self.live.models.of(entry, site)
        advice = advise(site, outlook, prices=prices, usual=usual, hours=question.hours, now=now, model=model)
        advice = replace(advice, status=advice.status if advice.status.needs_attention else status)
        return advice, advice_log.keep(self.store, entry, advice, now)

    def past_advice(self, name: str, most: int, number: int | None = None) -> list[dict[str, Any]]:
        """The latest advice first, each with whether it was followed and what came of it."""
        entry = self.store.entry(name)
        records = advice_log.given(self.store, entry, most, number)
        return advice_log.with_outcomes(records, self.ahead(entry)[0]) if records else []

    def compare(
        self, names: Sequence[str], start: date | None, end: date | None, reference: str | None
    ) -> Comparison:
        """Some sites, or else all that can be read, over the last 400 days at most."""
        sites, notes = {}, []
        for entry in [self.store.entry(name) for name in names] or self.store.entries():
            try:
                sites[entry.name] = replace(self.live.site(entry, "heat"), fine=None)
            except InputError as reason:
                notes.append(f"{entry.name} is left out. {reason}")
        comparison = compare(sites, start, end, reference=reference)
        return replace(comparison, notes=(*notes, *comparison.notes))

    def _status(self, name: str) -> Status:
        return Status.from_dict(self.live.answer(name, "climate")["status"])

    def prices_of(self, entry: Entry, site: Site, given: Prices = None) -> pd.Series | None:
        """Those that are given, or else those that the site keeps."""
        if given:
            return pd.Series(given)
        kept = schedules.stored(self.store, entry, "prices", forecast_start(site))
        return None if kept is None else kept["price"]

    def _load(self, name: str, number: int, state: tuple[int, str]) -> tuple[Site, Outlook]:
        """The ``number`` and the ``state`` are there to tell when what was kept is out of date."""
        site = self.live.site(self.store.entry(name), "heat")
        if site.log.problems:
            raise Conflict(" ".join(site.log.problems))
        if "climate" not in (ends := data_ends(site)):
            raise NotEnoughData("A plan needs the site's climate, and it has no sound readings of that yet.")
        return site.before(min(self.live.clock(), max(ends.values()))), outlook_for(site)[0]
