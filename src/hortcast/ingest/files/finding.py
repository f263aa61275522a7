"""Which files the given paths stand for. A ZIP archive counts as a folder."""

import re
import zipfile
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
from hortcast.messages import File, Message
from hortcast.quality.log import ReadingLog
from hortcast.storage.results import PAGE_SIGNATURE, REPORT, RESULT_NAMES, STUDY_TABLES

Entry = Path | zipfile.Path
SITE_FILE = "site.toml"
_ENDINGS = re.compile(
    r"\.(csv|tsv|txt|dat|log|json|jsonl|ndjson|parquet|pq|xlsx|xlsm|xlsb|xls|ods)(\.gz)?$", re.I
)
_HIDDEN = (".", "~$", "__")
_WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype", "xl"}
_BESIDE_A_PERIOD = ("q", "w", "export", "exports", "data")
_MAX_DEPTH = 4


@dataclass(frozen=True)
class Export:
    """A file to read. One that the user ``named`` must be readable; one found in a folder may hold no table."""

    entry: Entry
    named: bool

    @property
    def path(self) -> Path:
        """Where it is; for a member of an archive, as if that were a folder."""
        return _path(self.entry)


def files_in(folder: Path, config: SiteConfig) -> list[Path]:
    """The exports of a folder, with its archives unopened, since they may be half written."""
    files = [_path(entry) for entry in _walk(folder, config, ReadingLog(), _MAX_DEPTH, opens_archives=False)]
    limits.check(folder, "files", len(files), limits.MAX_FILES)
    return files


def find_exports(paths: Sequence[Path], config: SiteConfig, log: ReadingLog) -> list[Export]:
    """The files, each once. Of subfolders that are compartments, only the chosen one is entered."""
    if not paths:
        raise InputError(Message("files.no_exports"))
    found: dict[Path, Export] = {}
    for path in paths:
        if not path.exists():
            raise InputError(Message("files.no_such_path", file=path))
        entry = _opened(path)
        empty = True
        for file in _walk(entry, config, log, _MAX_DEPTH) if entry.is_dir() else iter([entry]):
            empty = False
            export = Export(file, named=file is entry)
            if config.for_file(export.path).ignore:
                log.passed_over[str(export.path)] = Message("reading.by_settings")
            else:
                found.setdefault(export.path.resolve(), export)
                limits.check(path, "files", len(found), limits.MAX_FILES)
        if empty:
            raise InputError(Message("files.empty_folder", file=path))
    for export in found.values():  # a folder may have been passed over, and then named
        for place in (export.path, *export.path.parents):
            log.passed_over.pop(str(place), None)
    return list(found.values())


def site_files_in(paths: Sequence[Path]) -> list[Entry]:
    """The site files at the top of the given folders and archives."""
    found = [entry / SITE_FILE for path in paths if path.exists() and (entry := _opened(path)).is_dir()]
    present = (file for file in found if file.exists() and file.is_file())
    return list({_path(file).resolve(): file for file in present}.values())


def cause_of(error: Exception) -> str:
    """Why a file could not be opened, without the path that the system adds."""
    return getattr(error, "strerror", None) or str(error)


def _path(entry: Entry) -> Path:
    return entry if isinstance(entry, Path) else Path(str(entry))


def _opened(path: Path) -> Entry:
    """The top of an archive, past a lone folder that holds everything; any other path as it is."""
    if not path.is_file() or not zipfile.is_zipfile(path):
        return path
    limits.check(path, "bytes", path.stat().st_size, limits.sized(limits.MAX_FILE_BYTES))
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, OSError, NotImplementedError, ValueError) as error:
        raise InputError(Message("files.bad_archive", file=path, cause=cause_of(error))) from error
    members = archive.infolist()
    if _WORKBOOK_PARTS & {member.filename.partition("/")[0] for member in members}:
        archive.close()
        return path
    limits.check(path, "files", len(members), limits.MAX_FILES)
    limits.check(
        path, "unpacked", sum(each.file_size for each in members), limits.sized(limits.MAX_ARCHIVE_BYTES)
    )
    top = zipfile.Path(archive)
    inside = [entry for entry in top.iterdir() if not entry.name.startswith(_HIDDEN)]
    return inside[0] if len(inside) == 1 and inside[0].is_dir() else top


def _walk(
    folder: Entry, config: SiteConfig, log: ReadingLog, depth: int, opens_archives: bool = True
) -> Iterator[Entry]:
    subfolders: dict[str, Entry] = {}
    archives: dict[str, Entry] = {}
    entries: list[Entry] = [*folder.iterdir()]
    for entry in sorted(entries, key=lambda entry: entry.name):
        if reason := _why_not(entry, folder, config, depth):
            log.passed_over[str(_path(entry))] = reason
        elif entry.is_dir():
            subfolders[entry.name] = entry
        elif _ENDINGS.search(entry.name) or (entry.name.lower().endswith(".zip") and not opens_archives):
            yield entry
        elif isinstance(entry, Path) and entry.suffix.lower() == ".zip":
            if not (opened := _opened(entry)).is_dir():
                raise InputError(Message("files.bad_zip", file=entry))
            archives[entry.stem] = opened
        else:
            log.passed_over[str(_path(entry))] = Message("files.other_ending")
    # Apart, since an archive beside its own unpacked copy is no second compartment.
    for kind in (subfolders, archives):
        for subfolder in _chosen(folder, kind, config, log):
            yield from _walk(subfolder, config, log, depth - 1, opens_archives)


def _why_not(entry: Entry, folder: Entry, config: SiteConfig, depth: int) -> Message | None:
    """The reason to pass over what a folder holds, if there is one."""
    if entry.name.startswith(_HIDDEN):
        return Message("files.hidden")
    if entry.name == SITE_FILE:
        return Message("files.other_site_file")
    if RESULT_NAMES.fullmatch(entry.name) or (entry.name in STUDY_TABLES and _has_our_report(folder)):
        return Message("files.own_results")
    is_folder = entry.is_dir() or entry.name.lower().endswith(".zip")
    if is_folder and config.for_file(_path(entry)).ignore:
        return Message("reading.by_settings")
    if is_folder and not depth:
        return Message("files.too_deep", depth=_MAX_DEPTH)
    return None if entry.is_dir() or entry.is_file() else Message("files.not_ordinary")


def _has_our_report(folder: Entry) -> bool:
    report = folder / REPORT
    return report.exists() and PAGE_SIGNATURE.encode() in report.read_bytes()


def _chosen(folder: Entry, subfolders: dict[str, Entry], config: SiteConfig, log: ReadingLog) -> list[Entry]:
    """The subfolders to enter. Those with files of the same names are compartments, unless they name periods."""
    tables = {
        name: {
            _ENDINGS.sub("", file.name).casefold()
            for file in subfolder.iterdir()
            if _ENDINGS.search(file.name) and not RESULT_NAMES.fullmatch(file.name)
        }
        for name, subfolder in subfolders.items()
        if not _names_period(name)
    }
    counts = Counter(file for files in tables.values() for file in files)
    alike = [name for name, files in tables.items() if any(counts[file] > 1 for file in files)]
    chosen = choose(alike, config.compartment, File(str(folder)), log) if alike else None
    others = [name for name in alike if name != chosen]
    log.passed_over |= {str(_path(subfolders[name])): Message("files.other_compartment") for name in others}
    return [subfolder for name, subfolder in subfolders.items() if name not in others]


def _names_period(name: str) -> bool:
    texts = [word.text for word in words(name) if not word.concepts & {"week", "month", "year"}]
    return all(text.isdigit() or month_number(text) or text in _BESIDE_A_PERIOD for text in texts)
