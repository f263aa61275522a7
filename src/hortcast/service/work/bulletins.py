"""Each site's bulletin: gathered from the store, kept until anything that bears on it changes, and put on record."""

import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache, reduce
from operator import or_
from typing import Any, NamedTuple

import pandas as pd

from hortcast.errors import Damaged, InputError, NotEnoughData
from hortcast.evaluation.own_backtests import replay_recent
from hortcast.evaluation.status import Status
from hortcast.evaluation.track_record import memory_of
from hortcast.glossary import TARGETS
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, QUARTER
from hortcast.pipeline.ahead import Known, outlook_for
from hortcast.pipeline.bulletin import HOURS, WEEK_AHEAD, Bulletin, Subject
from hortcast.pipeline.issuing import issue
from hortcast.quality.grids import DAY_S
from hortcast.service.store import forecasts, schedules, weather
from hortcast.service.store.database import Conflict, Entry, Store, UnknownSite
from hortcast.service.store.loading import load
from hortcast.service.store.readings import Readings
from hortcast.service.work.answers import answer_of
from hortcast.service.work.models import Models
from hortcast.service.work.worker import Locks, logger
from hortcast.site import Site
from hortcast.targets import data_ends, target_named
from hortcast.targets.quarters import quarter_start
from hortcast.weather.fetched import Fetched, with_modelled
from hortcast.weather.open_meteo import Place

# Days of readings that are loaded, so that a forecast's cost does not grow with the site's age.
_CLIMATE_DAYS, RECORD_DAYS, _FINE_DAYS = 63, 400, 90
_LOADERS = 2  # of a whole record at once. Each takes some hundred MB for a while, which its thread then keeps
_SITES_KEPT, _OTHERS_KEPT = 8, 64  # in memory, so that a second question about a house is quick
State = tuple[int, str]


class NoForecast(Conflict):
    """Why a site cannot be forecast as it stands."""


class _Loaded(NamedTuple):
    site: Site
    fetched: Fetched | None


class _Kept(NamedTuple):
    state: State
    bulletin: Bulletin
    answer: dict[str, Any] | None


class Bulletins:
    """``on_issue`` is told each site's name when its hourly climate has been worked out anew.

    ``inputs_of`` gives the status of a site's connections, and ``wait_for_weather`` lets its first weather come.
    """

    def __init__(
        self,
        store: Store,
        clock: Callable[[], pd.Timestamp],
        on_issue: Callable[[str], None],
        inputs_of: Callable[[Entry], Status],
    ) -> None:
        self.models, self.locks = Models(store), Locks()
        self._store, self._clock, self._on_issue = store, clock, on_issue
        self.inputs_of = inputs_of
        self.wait_for_weather: Callable[[Entry], None] = lambda entry: None
        self._loaders = ThreadPoolExecutor(_LOADERS)
        # Apart, so that the loads which follow every post do not push out a record that someone is asking about.
        self._sites = {for_climate: lru_cache(_SITES_KEPT)(self._load) for for_climate in (True, False)}
        self._hours: dict[int, _Kept] = {}  # of every site
        self._others: OrderedDict[tuple[int, Subject], _Kept] = OrderedDict()
        self._keeping, self._replaying = threading.Lock(), threading.Lock()

    def of(self, name: str, subjects: Iterable[Subject]) -> Bulletin:
        """Some subjects, for the site as it stands."""
        self.wait_for_weather(self._store.entry(name))
        with self.locks.of(name):
            entry = self._store.entry(name)
            return reduce(or_, (self._kept(entry, subject).bulletin for subject in subjects)).at(
                self._clock(), self.inputs_of(entry)
            )

    def whole(self, name: str) -> Bulletin:
        """The climate, its week, and each other target that the site has readings of."""
        others: set[str] = set()
        with suppress(InputError):  # which the climate's status tells
            site = self.site(self._store.entry(name), "heat")
            others = {*data_ends(site), *site.log.withheld}
        return self.of(
            name, [HOURS, WEEK_AHEAD, *(Subject(target) for target in TARGETS[1:] if target in others)]
        )

    def answer(self, name: str, target: str) -> dict[str, Any]:
        """A target's forecast as it is on record."""
        self.wait_for_weather(self._store.entry(name))
        with self.locks.of(name):
            kept = self._kept(self._store.entry(name), Subject(target))
        if kept.answer is None:
            raise NoForecast(kept.bulletin.failures[Subject(target)].message)
        return kept.answer

    def standing(self, entry: Entry) -> Bulletin:
        """The hourly climate. Nothing about one site can make this fail.

        The hour's renewal is left to the background, so that a list of many sites is quick.
        """
        if (kept := self._hours.get(entry.id)) and kept.state[0] == entry.revision:
            return kept.bulletin.at(self._clock(), self.inputs_of(entry))
        try:
            return self.of(entry.name, [HOURS])
        except InputError as error:
            return Bulletin(self._clock(), failures={HOURS: error})
        except (sqlite3.Error, OSError) as error:
            return Bulletin(self._clock(), failures={HOURS: InputError(str(error))})

    def is_current(self, entry: Entry) -> bool:
        """Whether the hourly climate is that of this hour and revision."""
        kept = self._hours.get(entry.id)
        return kept is not None and kept.state == state_of(entry, self._clock())

    def site(self, entry: Entry, target: str = "climate") -> Site:
        """As much of the site's recent data as a forecast of ``target`` reads."""
        return self._loaded(entry, target).site

    def known(self, entry: Entry, target: str = "climate") -> Known:
        """All that a forecast of ``target`` starts from, if the readings allow one.

        The site is without what has not ended yet, and the outlook has its plan.
        """
        (loaded, fetched), now = self._loaded(entry, target), self._clock()
        if loaded.log.problems:
            raise Conflict(Message.joined(*loaded.log.problems))
        if not (ends := data_ends(loaded)):
            return Known(loaded, Outlook(), None)
        outlook, source = outlook_for(loaded, fetched=fetched)
        plan = schedules.plan_of(self._store, entry, ends.get("climate", now))
        return Known(loaded.before(min(now, max(ends.values()))), replace(outlook, plan=plan), source)

    def for_replays(self, entry: Entry) -> Known:
        """The same for all targets, with the weather forecasts as they were issued."""
        known, place = self.known(entry, "heat"), Place.of(entry.config.location)
        if place is None or known.site.modelled is None:
            return known
        modelled = replace(known.site.modelled, forecasts=weather.forecasts_of(self._store, place))
        return known._replace(site=replace(known.site, modelled=modelled))

    def replay(self, name: str, is_wanted: Callable[[], bool] = lambda: True) -> None:
        """Let the site's own past fill its track records, if that is due and for as long as it ``is_wanted``."""
        with self._replaying:
            entry, now, rows = self._store.entry(name), self._clock(), {}
            if not forecasts.is_replay_due(self._store, entry, now):
                return
            with suppress(InputError):  # the status of the forecast says what is wrong
                site, outlook, _ = self.for_replays(entry)
                for target, end in data_ends(site).items():
                    if not is_wanted():
                        return
                    if target not in site.log.withheld and not self._is_proven_live(entry, target, end):
                        rows[target] = replay_recent(site, target, outlook)
            with self.locks.of(name):
                if self._store.entry(name).past_revision == entry.past_revision:
                    forecasts.replace_replayed(self._store, entry, rows, now)

    def forget(self, entry: Entry) -> None:
        """Free what only a deleted site used."""
        self._hours.pop(entry.id, None)
        self.models.forget(entry)

    def close(self) -> None:
        """End the threads that load, and the process that refits."""
        self._loaders.shutdown()
        self.models.close()

    def _kept(self, entry: Entry, subject: Subject) -> _Kept:
        now = self._clock()
        kept = self._hours.get(entry.id) if subject == HOURS else self._others.get((entry.id, subject))
        if kept and kept.state == state_of(entry, now):
            return kept
        bulletin = self._attempt(entry, subject, now)
        is_recorded = subject == Subject(subject.target) and subject in bulletin.issued
        kept = _Kept(
            state_of(entry, now), bulletin, self._record(entry, bulletin, subject) if is_recorded else None
        )
        if subject == HOURS:
            self._hours[entry.id] = kept
            self._on_issue(entry.name)
        elif subject.step != QUARTER:  # which moves on within the hour
            with self._keeping:
                self._others[entry.id, subject] = kept
                self._others.move_to_end((entry.id, subject))
                if len(self._others) > _OTHERS_KEPT:
                    self._others.popitem(last=False)
        return kept

    def _attempt(self, entry: Entry, subject: Subject, now: pd.Timestamp) -> Bulletin:
        try:
            return self._issue(entry, subject, now)
        except (UnknownSite, sqlite3.Error, OSError):
            raise  # the disk may have room again at the next request
        except InputError as reason:
            return Bulletin(now, failures={subject: InputError(reason.message)})
        except Exception:
            logger.exception("The %s forecast failed for site %r", subject.target, entry.name)
            return Bulletin(now, failures={subject: InputError(Message("service.forecast_failed"))})

    def _issue(self, entry: Entry, subject: Subject, now: pd.Timestamp) -> Bulletin:
        target = subject.target
        site, outlook, source = self.known(entry, target)
        site.require(target)
        if (end := data_ends(site).get(target)) is None:
            raise NotEnoughData(Message("status.no_readings", target=target))
        models = {target: self.models.of(entry, site)} if target == "climate" else {}
        past = {target: forecasts.past(self._store, entry, target, end - memory_of(target_named(target)))}
        if subject.step == QUARTER:  # one that is still coming in is forecast, not read
            loaded = self.site(entry)
            site = loaded.before(min(quarter_start(loaded), now.floor(QUARTER)))
        return issue(site, outlook, now, [subject], models=models, past=past, source=source)

    def _record(self, entry: Entry, bulletin: Bulletin, subject: Subject) -> dict[str, Any]:
        """The same forecast as the last is not recorded twice."""
        issued, last = bulletin[subject], None
        answer = answer_of(entry.name, issued)
        with suppress(Damaged):
            last = forecasts.latest_answer(self._store, entry, subject.target)
        if last and last == answer | {"issued_at": last["issued_at"]}:
            return last
        assert issued.row
        forecasts.add(self._store, entry, subject.target, issued.row, bulletin.now, answer)
        return answer | {"issued_at": bulletin.now.isoformat(timespec="seconds")}

    def _is_proven_live(self, entry: Entry, target: str, end: pd.Timestamp) -> bool:
        """Whether forecasts were issued on so many days that they make a fair test by themselves."""
        kind = target_named(target)
        past = forecasts.past(self._store, entry, target, end - memory_of(kind))
        days = {each.origin // DAY_S for each in past if not each.is_replayed}
        return len(days) * DAY > kind.fair_test + kind.horizon * kind.step

    def _loaded(self, entry: Entry, target: str) -> _Loaded:
        with self.locks.of(entry.name):
            for_climate = target == "climate"
            return self._sites[for_climate](entry.name, entry.id, state_of(entry, self._clock()), for_climate)

    def _load(self, name: str, number: int, state: State, for_climate: bool) -> _Loaded:
        """The ``number`` and the ``state`` are there to tell when what was kept is out of date."""
        now = self._clock()
        site = self._measured(self._store.entry(name), now, for_climate)
        fetched = weather.fetched_for(self._store, site, now)
        return _Loaded(with_modelled(site, fetched) if fetched else site, fetched)

    def _measured(self, entry: Entry, now: pd.Timestamp, for_climate: bool) -> Site:
        own = Readings(self._store, entry.id, entry.name), entry.config, entry.timezone
        if for_climate:
            return load(*own, _CLIMATE_DAYS, now, for_climate)
        site = self._loaders.submit(load, *own, RECORD_DAYS, now, for_climate).result()
        if site.fine is None or site.fine.empty:
            return site
        # Most of a year's record is its five-minute means, of which no model reads more than the last weeks.
        end = data_ends(site).get("climate", site.fine.index[-1])
        return replace(site, fine=site.fine.loc[end - _FINE_DAYS * DAY :].copy())


def state_of(entry: Entry, now: pd.Timestamp) -> State:
    """What a forecast depends on. Each local hour completes a row."""
    return entry.revision, now.tz_convert(entry.timezone or "UTC").strftime("%Y-%m-%d %H %z")
