"""Turns what is new about a house into letters."""

import threading
from datetime import datetime
from typing import TYPE_CHECKING, Any

from hortcast.messages import Message
from hortcast.pipeline.bulletin import Bulletin
from hortcast.service.store import outbox, recipients, told
from hortcast.service.store.database import Entry
from hortcast.service.store.outbox import WEBHOOK
from hortcast.service.store.recipients import Recipient
from hortcast.service.work.notifications.alerts import Alert, alerts_in
from hortcast.service.work.notifications.letters import link_to, tonight_in, written
from hortcast.service.work.notifications.news import News, news_in
from hortcast.service.work.notifications.schedule import quiet_until
from hortcast.service.work.notifications.webhook import PAYLOAD_VERSION

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

_IN_A_TITLE = 2  # headlines


class Announcer:
    """What a receiver counts as told and the letter that tells it are stored together, so a kill parts neither."""

    def __init__(self, live: "Live", has_webhook: bool) -> None:
        self._live, self._store, self._has_webhook = live, live.store, has_webhook
        self._lock = threading.Lock()  # so that an older bulletin never has the last word
        # By site. A start announces every site, so this need not last.
        self._waiting: dict[str, datetime] = {}

    def announce(self, entry: Entry) -> None:
        """Queue the alerts of a site's standing."""
        with self._lock:
            bulletin = self._live.bulletins.standing(entry)
            if not told.is_watched(self._store, entry):
                if not bulletin.status().is_current:
                    return
                told.mark_watched(self._store, entry)
            people = recipients.following(self._store, entry.id)
            self._waiting.pop(entry.name, None)
            if not (people or self._has_webhook):
                return
            alerts = alerts_in(entry.name, bulletin)
            with self._store.transaction():
                if self._has_webhook:
                    self._tell_webhook(entry, bulletin, alerts)
                for recipient in recipients.following(self._store, entry.id):
                    self._tell(recipient, entry, bulletin, alerts)

    def after_quiet(self) -> list[str]:
        """The sites of which news has waited for quiet hours that are now over. Each is given once."""
        now = self._live.clock()
        names = [name for name, until in self._waiting.copy().items() if until <= now]
        for name in names:
            self._waiting.pop(name, None)
        return names

    def _tell_webhook(self, entry: Entry, bulletin: Bulletin, alerts: list[Alert]) -> None:
        before = told.alerts(self._store, entry, WEBHOOK)
        news = news_in(alerts, before, int(bulletin.now.timestamp()), is_person=False)
        told.save_alerts(self._store, entry, WEBHOOK, news.told)
        head = {"status": bulletin.status().to_dict(), "version": PAYLOAD_VERSION}
        for notice in sorted(news.notices, key=lambda notice: notice.payload["name"] != "status"):
            outbox.add(self._store, WEBHOOK, head | notice.payload, bulletin.now, site=entry.id)

    def _tell(self, recipient: Recipient, entry: Entry, bulletin: Bulletin, alerts: list[Alert]) -> None:
        before = told.alerts(self._store, entry, recipient.receiver)
        until = quiet_until(recipient, entry.timezone or "UTC", bulletin.now)
        news = news_in(alerts, before, int(bulletin.now.timestamp()), is_person=True, quiet_until=until)
        told.save_alerts(self._store, entry, recipient.receiver, news.told)
        if news.notices:
            content = _letter(recipient, entry.name, bulletin, news)
            outbox.add(self._store, recipient.receiver, content, bulletin.now, site=entry.id)
        if until and news.waits:
            self._waiting[entry.name] = min(until, self._waiting.get(entry.name, until))


def _letter(recipient: Recipient, site: str, bulletin: Bulletin, news: News) -> dict[str, Any]:
    status, notices = bulletin.status(), news.notices
    urgent = [alert.notice.headline for alert in news.raised if alert.is_urgent]
    headlines = list(dict.fromkeys([*urgent, *(notice.headline for notice in notices)]))
    title = Message(
        "alert.title", house=site, headlines=headlines[:_IN_A_TITLE], more=len(headlines[_IN_A_TITLE:])
    )
    lines = [notice.text for notice in notices]
    is_of_status = any(notice.payload["name"] == "status" for notice in notices)
    if status.state != "ok" and not is_of_status:
        lines.append(Message("briefing.state", headline=status.headline))
    # The end of one trouble must not read as the end of all.
    outlook = tonight_in(bulletin) if status.is_current and not news.raised else None
    return written(recipient, title, [lines, [outlook], [link_to(recipient, site)]], news.is_urgent)
