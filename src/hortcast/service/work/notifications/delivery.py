"""Empties the outboxes: each in order, and none waiting for another."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pandas as pd

from hortcast.messages import API, Message
from hortcast.service.store import outbox, recipients
from hortcast.service.store.outbox import WEBHOOK, Letter
from hortcast.service.store.recipients import Recipient
from hortcast.service.work.notifications import gateways
from hortcast.service.work.notifications.gateways import Undelivered
from hortcast.service.work.notifications.webhook import Webhook
from hortcast.service.work.worker import Worker, logger

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

# The pause after a failure doubles from the one to the other.
_FIRST_PAUSE, _LONGEST_PAUSE = pd.Timedelta(seconds=5), pd.Timedelta(minutes=10)
_MOST_DOUBLINGS = 10
_TRIES_IF_REJECTED = 3
_LATE = pd.Timedelta(minutes=30)  # from which a message says so, since its "tonight" may be past


class Couriers(Worker):
    """A thread for each name that is asked for, which repeats its work for as long as that gives True."""

    def __init__(self, work: Callable[[str], bool]) -> None:
        self._one_round, self._couriers = work, dict[str, Worker]()
        super().__init__(self._hand_over)

    @property
    def is_idle(self) -> bool:
        return super().is_idle and all(courier.is_idle for courier in list(self._couriers.values()))

    def wait(self) -> None:
        super().wait()
        for courier in list(self._couriers.values()):
            courier.wait()

    def stop(self) -> None:
        super().stop()
        for courier in self._couriers.values():
            courier.stop()

    def _hand_over(self, name: str) -> None:
        if name not in self._couriers:
            self._couriers[name] = Worker(self._rounds)
        self._couriers[name].ask(name)

    def _rounds(self, name: str) -> None:
        while not self._stopped and self._one_round(name):
            pass


class Delivery:
    """A letter leaves its outbox only once it has arrived, so a kill in between sends it again."""

    def __init__(self, live: "Live", webhook: Webhook | None) -> None:
        self._live, self._store, self._webhook = live, live.store, webhook
        self.couriers = Couriers(self._deliver)

    def start(self) -> None:
        """Have all that is due sent."""
        for receiver in outbox.due(self._store, self._live.clock()):
            if receiver != WEBHOOK or self._webhook:
                self.couriers.ask(str(receiver))

    def send_now(self, recipient: Recipient, content: dict[str, Any]) -> None:
        """Try once, past the outbox, and record how that went. If it arrives, what waits there follows."""
        try:
            gateways.send(recipient.address, **content)
        except Undelivered as error:
            self._note_failure(recipient.receiver, error)
            raise
        outbox.note_sent(self._store, recipient.receiver, content, self._live.clock())
        self.start()

    def _deliver(self, name: str) -> bool:
        receiver, now = int(name), self._live.clock()
        if receiver not in outbox.due(self._store, now) or not (
            letter := outbox.first(self._store, receiver, now)
        ):
            return False
        recipient = recipients.of_receiver(self._store, receiver)
        try:
            if recipient:
                gateways.send(recipient.address, **_with_delay(letter, now))
            elif receiver == WEBHOOK and self._webhook:
                self._webhook.send(letter.content)
        except Undelivered as error:
            attempts = self._note_failure(receiver, error)
            if attempts == 1:
                logger.warning(
                    "A message to %s failed: %s", recipient.name if recipient else "the webhook", error
                )
            if is_hopeless := error.is_rejected and attempts >= _TRIES_IF_REJECTED:
                outbox.give_up(self._store, receiver, letter)
            return is_hopeless
        outbox.note_sent(self._store, receiver, letter.content, self._live.clock(), letter)
        return True

    def _note_failure(self, receiver: int, error: Undelivered) -> int:
        """Gives the number of failures in a row."""
        earlier = outbox.record_of(self._store, receiver).attempts
        pause = min(_FIRST_PAUSE * 2 ** min(earlier, _MOST_DOUBLINGS), _LONGEST_PAUSE)
        outbox.note_failure(self._store, receiver, API.words(error.message), self._live.clock(), pause)
        return earlier + 1


def _with_delay(letter: Letter, now: pd.Timestamp) -> dict[str, Any]:
    if (delay := now - letter.written_at) < _LATE:
        return letter.content
    late = Message("delivery.late", minutes=delay // pd.Timedelta(minutes=1))
    return letter.content | {"body": f"{API.words(late)}\n\n{letter.content['body']}"}
