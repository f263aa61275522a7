"""Which files the given paths stand for."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.ingest.columns.compartments import choose
from hortcast.ingest.text.words import words
from hortcast.ingest.text.written_dates import month_number
from hortcast.quality.log import ReadingLog

_ENDINGS = re.compile(
    r"\.(csv|tsv|txt|dat|log|json|jsonl|ndjson|parquet|pq|xlsx|xlsm|xlsb|xls|ods)(\.gz)?$", re.I
)
_RESULT = re.compile(
    r"(forecast|backtest)-(climate|heat|electricity|harvest)\.csv|summary\.json|report\.html"
)
_MAX_DEPTH = 4
SITE_FILE = "site.toml"


@dataclass(frozen=True)
class Export:
    """A file to read. One that the user ``named`` must be readable; one found in a folder may hold no table."""

    path: Path
    named: bool


def find_exports(paths: Sequence[Path], config: SiteConfig, log: ReadingLog) -> list[Export]:
    """The files, each once. Of subfolders that are compartments, only the chosen one is entered."""
    if not paths:
        raise InputError("No exports were given. Name at least one file or folder.")
    found: dict[Path, Export] = {}
    for path in paths:
        if not path.exists():
            raise InputError(f"{path}: no such file or folder. Check the spelling.")
        files = _walk(path, config, log, _MAX_DEPTH) if path.is_dir() else iter([path])
        empty = True
        for file in files:
            empty = False
            if config.for_file(file).ignore:
                log.note(f"Passed over {file}, as the site file asks.")
            else:
                found.setdefault(file.resolve(), Export(file, named=file == path))
                limits.check(str(path), "files", len(found), limits.MAX_FILES)
        if empty:
            raise InputError(
                f"{path}: the folder holds no CSV, workbook, Parquet or JSON file. Put the exports in it."
            )
    return list(found.values())


def _walk(folder: Path, config: SiteConfig, log: ReadingLog, depth: int) -> Iterator[Path]:
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$", "__")))
    for entry in entries:
        if entry.name == SITE_FILE or _RESULT.fullmatch(entry.name):
            continue
        if entry.is_file() and _ENDINGS.search(entry.name):
            yield entry
        elif entry.is_file():
            log.note(f"Passed over {entry}, whose ending is not that of a table.")
    subfolders = [entry for entry in entries if entry.is_dir() and not _holds_results(entry)]
    for subfolder in _chosen(folder, subfolders, config, log):
        if depth:
            yield from _walk(subfolder, config, log, depth - 1)
        else:
            log.note(f"Passed over {subfolder}, which lies more than {_MAX_DEPTH} folders deep.")


def _holds_results(folder: Path) -> bool:
    """Whether hortcast wrote the folder: its forecasts must never be read back as measurements."""
    return (
        (folder / "report.html").exists()
        or any(folder.glob("*.safetensors"))
        or any(folder.glob("*/*.safetensors"))
    )


def _chosen(folder: Path, subfolders: list[Path], config: SiteConfig, log: ReadingLog) -> list[Path]:
    """The subfolders to enter. Those with files of the same names are compartments, unless they name periods."""
    names = {
        subfolder: {
            _ENDINGS.sub("", file.name).casefold()
            for file in subfolder.iterdir()
            if _ENDINGS.search(file.name)
        }
        for subfolder in subfolders
        if not _names_period(subfolder.name)
    }
    counts = Counter(name for files in names.values() for name in files)
    alike = [subfolder for subfolder, files in names.items() if any(counts[name] > 1 for name in files)]
    if not alike:
        return subfolders
    chosen = choose([subfolder.name for subfolder in alike], config.compartment, str(folder), log)
    return [subfolder for subfolder in subfolders if subfolder not in alike or subfolder.name == chosen]


def _names_period(name: str) -> bool:
    texts = [word.text for word in words(name) if not word.concepts & {"week", "month", "year"}]
    return all(text.isdigit() or month_number(text) or text in ("q", "w") for text in texts)
