"""Which alerts are news to one receiver.

What must wait for the morning is not queued. It is judged again then, so what has passed by that time is never sent.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from hortcast.quality.grids import DAY_S
from hortcast.service.store.told import Told
from hortcast.service.work.notifications.alerts import Alert, Notice

_HOUR_S = 3600
_RELAPSE_S = 12 * _HOUR_S  # an alert that comes back within this time of its end is one that comes and goes
_STEADY_S = 4 * _HOUR_S  # what comes and goes, or may return, must stay away so long before a person is told
_TIME_TO_ACT = timedelta(hours=3)  # on waking, which also allows for an onset that comes sooner than forecast
_OCCASIONS_KEPT = 3  # a risk's onset may move to the next night, and back


@dataclass
class News:
    """The alerts to send, the ends to send, what has then been told, and whether anything ``waits`` out the quiet."""

    raised: list[Alert] = field(default_factory=list)
    ended: list[Alert] = field(default_factory=list)
    told: dict[str, Told] = field(default_factory=dict)
    waits: bool = False

    @property
    def notices(self) -> list[Notice]:
        """Those of the alerts first, and none twice."""
        every = [*(alert.notice for alert in self.raised), *(alert.ending for alert in self.ended)]
        return list({notice.payload["id"]: notice for notice in every if notice}.values())

    @property
    def is_urgent(self) -> bool:
        """Whether any of it cannot wait."""
        return any(alert.is_urgent for alert in self.raised)


def news_in(
    alerts: Sequence[Alert],
    before: Mapping[str, Told],
    now: int,
    *,
    is_person: bool,
    quiet_until: datetime | None = None,
) -> News:
    """Hold what stands against what a receiver was told ``before``. A program hears of every topic, and at once."""
    news = News()
    for alert in alerts:
        told = before.get(alert.topic, Told())
        alike = [told]
        if is_person and not alert.is_urgent:
            alike = [before.get(other.topic, Told()) for other in alerts if other.kind == alert.kind]
        after = told._replace(clear_since=None)
        if alert.holds and told.stands and not told.occasions:  # an earlier release sent it
            after = _raised(alert, told, now)
        elif alert.holds and (not told.stands or _is_renewed(alert, alike, now)):
            if quiet_until and _can_wait(alert, quiet_until):
                news.waits = True
            else:
                news.raised.append(alert)
                after = _raised(alert, told, now)
        elif alert.holds is False and told.stands:
            after = told._replace(clear_since=told.clear_since or now)
            is_doubtful = is_person and (alert.may_return or told.is_relapse)
            if quiet_until and alert.ending:
                news.waits = True
            elif not is_doubtful or now - (told.clear_since or now) >= _STEADY_S:
                news.ended.append(alert)
                after = Told(told_at=now)
        if after != told:
            news.told[alert.topic] = after
    return news


def _can_wait(alert: Alert, until: datetime) -> bool:
    return not alert.is_urgent or (alert.onset is not None and alert.onset >= until + _TIME_TO_ACT)


def _is_renewed(alert: Alert, alike: Sequence[Told], now: int) -> bool:
    """Whether it goes on into an occasion of which nothing ``alike`` has told.

    The next night comes into sight before this one is over. That is no reason to wake anyone, so it is told when its
    turn comes, unless the last word is a day old.
    """
    if any(alert.occasion in told.occasions for told in alike):
        return False
    return not alert.is_early or all(now - (told.told_at or 0) >= DAY_S for told in alike if told.stands)


def _raised(alert: Alert, told: Told, now: int) -> Told:
    is_relapse = not told.stands and told.told_at is not None and now - told.told_at < _RELAPSE_S
    return Told(True, (*told.occasions, alert.occasion)[-_OCCASIONS_KEPT:], now, is_relapse)
