"""The one function that works a bulletin out. It is given the time, and fetches nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from hortcast.crop.risk import Risk, site_limits
from hortcast.errors import InputError, NotEnoughData
from hortcast.evaluation.status import Status, status_of
from hortcast.evaluation.track_record import Outcomes, PastForecast, memory_of, remembered, stretched
from hortcast.faults.exclusion import past_mended, recent_faults, spoilt
from hortcast.faults.fault import Diagnosis
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.catalogue import fit
from hortcast.forecasters.sensors import risks_and_probes
from hortcast.glossary import TARGETS
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, HOUR
from hortcast.pipeline.bulletin import HOURS, WEEK_AHEAD, Bulletin, Issued, Subject
from hortcast.quality.modelled import ModelledWeather
from hortcast.quality.sensors import silent_sensors
from hortcast.site import Site
from hortcast.targets import data_ends, target_named
from hortcast.targets.base import Target
from hortcast.targets.week import AT_RISK, TEMPERATURES

_HOURS_KEPT = 30 * DAY  # as far back as a rollout reads, which is further than any chart or risk's record
_RESTS_ON = dict.fromkeys(TEMPERATURES, ("temp_air",)) | {AT_RISK: ("temp_air", "relative_humidity")}


def subjects_of(site: Site) -> list[Subject]:
    """The climate, its week, and each other target that the site has readings of."""
    others = {*data_ends(site), *site.log.withheld} - {"climate"}
    return [HOURS, WEEK_AHEAD, *(Subject(target) for target in TARGETS if target in others)]


def issue(
    site: Site,
    outlook: Outlook,
    now: pd.Timestamp,
    subjects: Iterable[Subject],
    *,
    models: Mapping[str, Forecaster] | None = None,
    past: Mapping[str, Sequence[PastForecast]] | None = None,
    source: Message | None = None,
    samples: int = 1000,
    seed: int = 0,
) -> Bulletin:
    """Forecast some subjects from where the site's data ends.

    Args:
        models: By target. For any other, the default one is fitted.
        past: By target, the rows of its track record.
        source: Where the weather ahead came from.
    """
    models, past, subjects = dict(models or {}), past or {}, list(subjects)
    has_harvest = any(subject.target == "harvest" for subject in subjects)
    issued, failures, faults = {}, {}, recent_faults(site)
    for subject in subjects:
        target = subject.target
        # The picks need no remark on each forecast that they do not bear on, if there is one that they do.
        ahead = replace(outlook, picks=None) if has_harvest and target != "harvest" else outlook
        try:
            site.require(target)
            models[target] = models.get(target) or fit(site, target, seed=seed)
            issuer = _Issuer(site, faults, ahead, models[target], past.get(target, ()), source, samples, seed)
            issued[subject] = issuer.issue(subject)
        except InputError as reason:
            # A new error, since the traceback of this one holds the whole site.
            failures[subject] = type(reason)(reason.message)
    return Bulletin(now, issued, failures, models)


@dataclass(frozen=True, eq=False)
class _Issuer:
    """One model's forecasts of one site."""

    site: Site
    faults: Diagnosis
    outlook: Outlook
    model: Forecaster
    past: Sequence[PastForecast]
    source: Message | None
    samples: int
    seed: int

    def issue(self, subject: Subject) -> Issued:
        own = self._predicted(subject)
        if own.target != "climate" or own.step == HOUR:
            return self._calibrated(own)
        # The climate's days and quarter-hours have no track record, and take the status of its hours.
        hourly = self._calibrated(self._predicted(HOURS))
        notes = (*self._notes(own), Message("status.of_the_hours"))
        data_end, status = self._data_end(own), hourly.fresh_status
        return Issued(hourly.site, self.outlook, hourly.model, own, data_end, status, notes)

    def _predicted(self, subject: Subject) -> Forecast:
        _, step, horizon = subject
        own = self.model.predict(
            past_mended(self.site, self.faults),
            self.outlook,
            step=step,
            horizon=horizon,
            samples=self.samples,
            seed=self.seed,
        )
        return self._of_working_sensors(own) if own.target == "climate" else own

    def _of_working_sensors(self, own: Forecast) -> Forecast:
        """Without all that rests on a silent sensor, so that no person or program acts on it."""
        silent = silent_sensors(self.site.hourly, own.times[0] if own.step < DAY else self._data_end(own))
        blind = [name for name in own.variables if silent.keys() & set(_RESTS_ON.get(name, (name,)))]
        if not blind:
            return own
        said = [
            note
            for note in map(Message.of, own.notes)
            if note.code != "forecast.gaps_today" or note.values["variable"] not in silent
        ]
        notes = (*said, Message("status.needs_silent_sensor", figures=blind))
        if len(blind) == len(own.variables):
            raise NotEnoughData(Message.joined(*notes))
        return replace(own.without(blind), notes=notes)

    def _calibrated(self, own: Forecast) -> Issued:
        """The model's ``own`` forecast, with the width, scores and status that its track record gives it."""
        site, origin, kind = self.site, own.times[0], target_named(own.target, own.step)
        past = remembered(self.past, kind, origin)
        truth = kind.truth(site).reindex(columns=own.variables) if past else pd.DataFrame()
        left_out = self._under_faults(kind, truth.loc[origin - memory_of(kind) :] if past else truth)
        truth = (
            truth.mask(left_out.reindex(truth.index, fill_value=False)) if left_out.any(axis=None) else truth
        )
        outcomes = {name: Outcomes.of(kind, name, truth[name], past) for name in truth}
        scores = {name: score for name, each in outcomes.items() if (score := each.score())}
        stretch = {
            name: round(outcomes[name].stretch(origin, bool(own.weather)), 3) if past else 1.0
            for name in own.variables
        }
        forecast = stretched(own, list(stretch.values()))
        risks, probes, not_judged = list[Risk](), None, {}
        if own.target == "climate":
            risks, probes = risks_and_probes(site, forecast, self.outlook, self.seed)
            not_judged = site_limits(site, forecast)[1]
        recent = site.hourly.loc[origin - _HOURS_KEPT :].copy()
        modelled = site.modelled and ModelledWeather(site.modelled.hours.loc[origin - _HOURS_KEPT :].copy())
        return Issued(
            site=replace(
                site, hourly=recent, fine=None, sensors=site.sensors.iloc[:0].copy(), modelled=modelled
            ),
            outlook=self.outlook,
            model=self.model.description,
            forecast=forecast,
            data_end=self._data_end(own),
            fresh_status=status_of(site, forecast, scores) & Status(reasons=self._warnings(own)),
            notes=self._notes(own),
            stretch=stretch,
            scores=scores,
            row=PastForecast.of(own, forecast, risks),
            risks=risks,
            not_judged=not_judged,
            past_chances={each.origin: each.chances for each in past},
            probes=probes,
            faults=self.faults,
            hours_left_out=int(left_out.any(axis=1).sum() * (kind.step / HOUR)),
        )

    def _under_faults(self, kind: Target, truth: pd.DataFrame) -> pd.DataFrame:
        """Whether each value was measured under a fault. A harvest is what it is, fault or not."""
        is_under = {
            name: spoilt(() if kind.is_picked else self.faults, truth.index, kind.step, name)
            for name in truth
        }
        return pd.DataFrame(is_under, truth.index, dtype=bool) & truth.notna()

    def _warnings(self, own: Forecast) -> tuple[Message, ...]:
        lasting = self.faults.under_way if own.target == "climate" else []
        return tuple(Message("faults.may_go_on", label=fault.label, start=fault.start) for fault in lasting)

    def _data_end(self, own: Forecast) -> pd.Timestamp:
        # Energy without a meter is as old as the climate that it is estimated from.
        end = target_named(own.target, own.step).data_end(self.site) or data_ends(self.site)["climate"]
        return end if own.target == "climate" else min(end, own.times[0].tz_convert(end.tz))

    def _notes(self, own: Forecast) -> tuple[Message, ...]:
        notes = [self.source] if self.source and (own.weather or not self.outlook.weather) else []
        if own.plan:
            notes.append(Message("status.under_plan", settings=own.plan))
        return *self._warnings(own), *notes, *map(Message.of, own.notes)
