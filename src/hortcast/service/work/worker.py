"""Work that follows a request, and that no request waits for."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager

from hortcast.errors import InputError

logger = logging.getLogger("hortcast")
_LOCKS = 256


class Locks:
    """A lock for each site's name. Some names share one, so that their number is fixed."""

    def __init__(self) -> None:
        self._locks = [threading.RLock() for _ in range(_LOCKS)]

    def of(self, name: str) -> AbstractContextManager:
        """The site's lock, which one thread may take several times."""
        return self._locks[hash(name) % _LOCKS]


class Worker:
    """A thread that does one kind of work for site after site. Asking twice while waiting counts once."""

    def __init__(self, work: Callable[[str], None]) -> None:
        self._work = work
        self._queue: queue.Queue[str | None] = queue.Queue()
        self._waiting: set[str] = set()
        self._stopped = False
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def ask(self, name: str) -> None:
        """Queue the work for a site."""
        if name not in self._waiting:
            self._waiting.add(name)
            self._queue.put(name)

    @property
    def is_idle(self) -> bool:
        """Whether nothing is queued or running."""
        return not self._queue.unfinished_tasks

    def wait(self) -> None:
        """Return once nothing is queued or running."""
        self._queue.join()

    def stop(self) -> None:
        """Finish the work in hand and drop the rest, which the next start asks for again."""
        self._stopped = True
        self._queue.put(None)
        self._thread.join()

    def _run(self) -> None:
        while (name := self._queue.get()) is not None and not self._stopped:
            self._waiting.discard(name)
            try:
                self._work(name)
            except InputError:
                pass  # too little data as yet, or deleted since: a request for a forecast says which
            except Exception:
                logger.exception("Background work failed for site %r", name)
            finally:
                self._queue.task_done()
