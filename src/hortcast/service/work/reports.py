"""Offline reports of a site's bulletin, made one at a time in a process of their own, so that no page waits for one."""

import os
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, field, replace
from pathlib import Path

from hortcast.errors import InputError
from hortcast.evaluation.own_backtests import Fits
from hortcast.forecasters.base import State
from hortcast.forecasters.catalogue import rebuild
from hortcast.jobs import lone_process
from hortcast.messages import Message, Reader
from hortcast.pipeline.bulletin import Bulletin
from hortcast.pipeline.questions import QUICK_MODEL
from hortcast.pipeline.review import Review, report_of
from hortcast.service.store.database import Conflict, Entry
from hortcast.service.work.bulletins import state_of
from hortcast.service.work.live import Live
from hortcast.service.work.worker import logger
from hortcast.site import Site
from hortcast.storage.files import write_text

_MOST_KEPT = 8
_STEP = "step.txt"


@dataclass
class _Job:
    """``state`` is the site's when its bulletin was taken."""

    reader: Reader
    folder: tempfile.TemporaryDirectory
    page: Future[str] = field(init=False)
    state: tuple[int, str] | None = None


class Reports:
    """The latest few reports, by site."""

    def __init__(self, live: Live) -> None:
        self._live, self._lock = live, threading.Lock()
        self._thread, self._process = ThreadPoolExecutor(1), lone_process()
        self._jobs: dict[int, _Job] = {}

    def ask(self, name: str, reader: Reader) -> None:
        """Start on a site's report, unless one in those units is under way or of this hour's bulletin."""
        entry = self._live.store.entry(name)
        with self._lock:
            old = self._jobs.get(entry.id)
            if (
                old
                and self.is_there(entry, reader)
                and (not old.page.done() or old.state == state_of(entry, self._live.clock()))
            ):
                return
            for number in [number for number, job in self._jobs.items() if job.page.done()][:-_MOST_KEPT]:
                del self._jobs[number]
            job = _Job(reader, tempfile.TemporaryDirectory(prefix="hortcast-"))
            job.page = self._thread.submit(self._make, name, job)
            job.page.add_done_callback(lambda page: job.folder.cleanup())
            self._jobs[entry.id] = job
            if old:
                old.page.cancel()

    def is_there(self, entry: Entry, reader: Reader) -> bool:
        """Whether a report in those units is under way, or is finished and of the site's present readings and plan."""
        if (job := self._jobs.get(entry.id)) is None or job.reader != reader:
            return False
        return not job.page.done() or (
            not job.page.exception() and job.state is not None and job.state[0] == entry.revision
        )

    def progress(self, name: str) -> dict[str, str | bool]:
        """Whether the report is ``done``, or else the ``step`` that it is at."""
        job = self._job(name)
        if is_done := job.page.done():
            self.page(name)
        try:
            step = Path(job.folder.name, _STEP).read_text("utf-8")
        except FileNotFoundError:
            step = job.reader("service.report_done" if job.page.done() else "service.report_starting")
        return {"site": name, "done": is_done, "step": step}

    def page(self, name: str) -> str:
        """The finished report."""
        if not (page := self._job(name).page).done():
            raise Conflict(Message("service.report_unfinished"))
        if (error := page.exception()) and not isinstance(error, InputError):
            logger.error("The report of %r failed", name, exc_info=error)
            raise Conflict(Message("service.report_failed"))
        return page.result()

    def close(self) -> None:
        """Drop those that wait, and let one that is under way end."""
        self._thread.shutdown(cancel_futures=True)
        self._process.shutdown()

    def _job(self, name: str) -> _Job:
        if job := self._jobs.get(self._live.store.entry(name).id):
            return job
        raise Conflict(Message("service.no_report"))

    def _make(self, name: str, job: _Job) -> str:
        bulletins = self._live.bulletins
        bulletins.replay(name)  # or its status would change on the page while the report is being made
        entry, bulletin = self._live.store.entry(name), bulletins.whole(name)
        job.state, site = state_of(entry, bulletin.now), bulletins.for_replays(entry).site
        site = replace(site, config=site.config.model_copy(update={"name": name}))
        models = {target: model.stored() for target, model in bulletin.models.items()}
        work = site, replace(bulletin, models={}), models, job.reader, Path(job.folder.name, _STEP)
        try:
            return self._process.submit(_written, *work).result()
        except BrokenProcessPool:
            self._process = lone_process()
            raise


def _written(
    site: Site, bulletin: Bulletin, models: dict[str, State], reader: Reader, step_file: Path
) -> str:
    if hasattr(os, "nice"):
        os.nice(10)
    bulletin = replace(bulletin, models={target: rebuild(*state) for target, state in models.items()})
    fits = Fits(bulletin.models["climate"].name if "climate" in models else QUICK_MODEL)
    review = Review().complete(site, bulletin, fits, lambda step: write_text(step_file, reader.words(step)))
    return report_of(site, bulletin, review, reader)
