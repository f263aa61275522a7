"""What every study does alike: run all its jobs, and write its folder."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd

from hortcast.charts.style import Chart
from hortcast.errors import InputError
from hortcast.jobs import run_jobs
from hortcast.messages import Message
from hortcast.storage.files import write_csv, write_text
from hortcast.storage.results import REPORT, STUDY_FILES, publishing

Key = TypeVar("Key")


def run_all(
    function: Callable[[Any], Any], jobs: Mapping[Key, Any], folder: Path, **options: Any
) -> dict[Key, Any]:
    """``run_jobs`` where no job may fail. Each is named by its key, as a string."""
    finished = run_jobs(function, {str(key): job for key, job in jobs.items()}, folder, **options)
    for name, reason in finished.failures.items():
        count = len(finished.failures)
        raise InputError(Message("study.jobs_failed", count=count, first=name, reason=reason))
    return {key: finished.results[str(key)] for key in jobs}


def publish(out: Path, report: str, tables: Mapping[str, pd.DataFrame], figures: Mapping[str, Chart]) -> None:
    """Write ``report.html``, ``NAME.csv`` and ``figures/NAME.svg``. Earlier ones stay whole until all are ready."""
    with publishing(out, STUDY_FILES) as scratch:
        write_text(scratch / REPORT, report)
        for name, table in tables.items():
            write_csv(scratch / f"{name}.csv", table)
        for name, figure in figures.items():
            write_text(scratch / "figures" / f"{name}.svg", figure.svg)
