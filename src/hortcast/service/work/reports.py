"""Offline reports, made one at a time in a process of their own, so that no page waits for one."""

import os
import tempfile
import threading
from concurrent.futures import Future
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast.errors import InputError
from hortcast.jobs import lone_process
from hortcast.pipeline.run import run
from hortcast.service.store.database import Conflict
from hortcast.service.work.live import Live, state_of
from hortcast.service.work.worker import logger
from hortcast.site import Site
from hortcast.storage.files import write_text
from hortcast.storage.results import REPORT

_MOST_KEPT = 8
_STEP = "step.txt"


@dataclass(frozen=True)
class _Job:
    state: tuple[int, str]
    folder: tempfile.TemporaryDirectory
    page: Future[str]


class Reports:
    """The latest few reports, by site."""

    def __init__(self, live: Live) -> None:
        self._live, self._process, self._lock = live, lone_process(), threading.Lock()
        self._jobs: dict[int, _Job] = {}

    def ask(self, name: str) -> dict[str, Any]:
        """Start on a site's report, unless one is under way or of its present data; and tell the progress."""
        entry, now = self._live.store.entry(name), self._live.clock()
        with self._lock:
            job = self._jobs.get(entry.id)
            if job is None or (
                job.page.done() and (job.page.exception() or job.state != state_of(entry, now))
            ):
                for number in [number for number, each in self._jobs.items() if each.page.done()][
                    :-_MOST_KEPT
                ]:
                    self._jobs.pop(number).folder.cleanup()
                site, folder = self._live.site(entry, "heat"), tempfile.TemporaryDirectory(prefix="hortcast-")
                work = (
                    replace(site, config=site.config.model_copy(update={"name": name})),
                    Path(folder.name),
                    now,
                )
                try:
                    page = self._process.submit(_made, *work)
                except BrokenProcessPool:
                    self._process = lone_process()
                    page = self._process.submit(_made, *work)
                self._jobs[entry.id] = _Job(state_of(entry, now), folder, page)
                if job:
                    job.folder.cleanup()
        return self.progress(name)

    def progress(self, name: str) -> dict[str, Any]:
        """Whether the report is ``done``, or else the ``step`` that it is at."""
        job = self._job(name)
        if job.page.done():
            self.page(name)
        step = Path(job.folder.name, _STEP)
        return {
            "site": name,
            "done": job.page.done(),
            "step": step.read_text("utf-8") if step.exists() else "Starting",
        }

    def page(self, name: str) -> str:
        """The finished report."""
        if not (page := self._job(name).page).done():
            raise Conflict("The report is not finished yet.")
        if (error := page.exception()) and not isinstance(error, InputError):
            logger.error("The report of %r failed", name, exc_info=error)
            raise Conflict("The report failed. The service's log has the cause.")
        return page.result()

    def close(self) -> None:
        """Drop those that wait, and let one that is under way end."""
        self._process.shutdown(cancel_futures=True)
        for job in self._jobs.values():
            job.folder.cleanup()

    def _job(self, name: str) -> _Job:
        if job := self._jobs.get(self._live.store.entry(name).id):
            return job
        raise Conflict("No report has been asked for since the service started. POST to this address first.")


def _made(site: Site, folder: Path, now: pd.Timestamp) -> str:
    if hasattr(os, "nice"):
        os.nice(10)
    with tempfile.TemporaryDirectory(prefix="hortcast-") as name:
        run(site, Path(name, "out"), now=now, on_step=lambda step: write_text(folder / _STEP, step))
        return Path(name, "out", REPORT).read_text("utf-8")
