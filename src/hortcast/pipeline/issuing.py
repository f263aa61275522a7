"""The one function that works a bulletin out. It is given the time, and fetches nothing."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from hortcast.crop.risk import site_limits
from hortcast.errors import InputError, NotEnoughData
from hortcast.evaluation.status import status_of
from hortcast.evaluation.track_record import Outcomes, PastForecast, remembered, stretched
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.catalogue import fit
from hortcast.forecasters.sensors import risks_and_probes
from hortcast.glossary import TARGETS
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, HOUR
from hortcast.pipeline.bulletin import HOURS, WEEK_AHEAD, Bulletin, Issued, Subject
from hortcast.quality.sensors import silent_sensors
from hortcast.site import Site
from hortcast.targets import data_ends, target_named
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
    models, subjects = dict(models or {}), list(subjects)
    bulletin, has_harvest = Bulletin(now, models=models), any(each.target == "harvest" for each in subjects)
    for subject in subjects:
        target = subject.target
        try:
            site.require(target)
            models[target] = models.get(target) or fit(site, target, seed=seed)
            # The picks need no remark on each forecast that they do not bear on, if there is one that they do.
            ahead = replace(outlook, picks=None) if has_harvest and target != "harvest" else outlook
            issuer = _Issuer(site, ahead, models[target], (past or {}).get(target, ()), source, samples, seed)
            bulletin.issued[subject] = issuer.issue(subject)
        except InputError as reason:
            bulletin.failures[subject] = type(reason)(
                reason.message
            )  # without the frames, which hold the site
    return bulletin


class _Issuer:
    """One model's forecasts of one site."""

    def __init__(
        self,
        site: Site,
        outlook: Outlook,
        model: Forecaster,
        past: Sequence[PastForecast],
        source: Message | None,
        samples: int,
        seed: int,
    ) -> None:
        self.site, self.outlook, self.model, self.past = site, outlook, model, past
        self.source, self.samples, self.seed = source, samples, seed

    def issue(self, subject: Subject) -> Issued:
        own = self._predicted(subject)
        if own.target != "climate" or own.step == HOUR:
            return self._calibrated(own)
        hourly, notes = (
            self._calibrated(self._predicted(HOURS)),
            (*self._notes(own), Message("status.of_the_hours")),
        )
        return Issued(
            hourly.site, self.outlook, hourly.model, own, self._data_end(own), hourly.fresh_status, notes
        )

    def _predicted(self, subject: Subject) -> Forecast:
        own = self.model.predict(
            self.site,
            self.outlook,
            step=subject.step,
            horizon=subject.horizon,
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
        notes = (*own.notes, Message("status.needs_silent_sensor", figures=blind))
        if len(blind) == len(own.variables):
            raise NotEnoughData(Message.joined(*notes))
        return replace(own.without(blind), notes=notes)

    def _calibrated(self, own: Forecast) -> Issued:
        site, origin, kind = self.site, own.times[0], target_named(own.target, own.step)
        past = remembered(self.past, kind, origin)
        truth = kind.truth(site).reindex(columns=own.variables) if past else pd.DataFrame()
        outcomes = {name: Outcomes.of(kind, name, truth[name], past) for name in truth}
        scores = {name: score for name, each in outcomes.items() if (score := each.score())}
        stretch = dict.fromkeys(own.variables, 1.0)
        stretch |= {
            name: round(each.stretch(origin, bool(own.weather)), 3) for name, each in outcomes.items()
        }
        forecast, is_climate = stretched(own, list(stretch.values())), own.target == "climate"
        risks, probes = (
            risks_and_probes(site, forecast, self.outlook, self.seed) if is_climate else ([], None)
        )
        recent = site.hourly.loc[origin - _HOURS_KEPT :].copy()
        return Issued(
            site=replace(site, hourly=recent, fine=None, sensors=site.sensors.iloc[:0].copy()),
            outlook=self.outlook,
            model=self.model.description,
            forecast=forecast,
            data_end=self._data_end(own),
            fresh_status=status_of(site, forecast, scores),
            notes=self._notes(own),
            stretch=stretch,
            scores=scores,
            row=PastForecast.of(own, forecast, risks),
            risks=risks,
            not_judged=site_limits(site, forecast)[1] if is_climate else {},
            past_chances={each.origin: each.chances for each in past},
            probes=probes,
        )

    def _data_end(self, own: Forecast) -> pd.Timestamp:
        # Energy without a meter is as old as the climate that it is estimated from.
        end = target_named(own.target, own.step).data_end(self.site) or data_ends(self.site)["climate"]
        return end if own.target == "climate" else min(end, own.times[0].tz_convert(end.tz))

    def _notes(self, own: Forecast) -> tuple[Message, ...]:
        notes = [self.source] if self.source and (own.weather or not self.outlook.weather) else []
        if own.plan:
            notes.append(Message("status.under_plan", settings=own.plan))
        return *notes, *map(Message.of, own.notes)
