"""A folder of results: only what hortcast wrote is replaced, and a kill leaves all of it old or all of it new."""

import ctypes
import glob
import hashlib
import json
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from hortcast.errors import InputError
from hortcast.glossary import TARGETS
from hortcast.storage.names import as_site_name

MANIFEST = ".hortcast.json"
MANIFEST_VERSION = 1
PAGE_SIGNATURE = "Made by hortcast"  # in the footer of every page
# The names that the commands give their results. Those with braces are one for each target.
REPORT, SUMMARY, INDEX, MODELS = "report.html", "summary.json", "index.html", "models"
FORECAST, BACKTEST, SCORES = "forecast-{}.csv", "backtest-{}.csv", "scores-{}.json"
WEEK, SENSORS = "week", "sensors"  # the climate by the day and by probe, which are no targets of their own
OTHER_FORECASTS = {WEEK: "week-ahead-forecast.csv", SENSORS: "by-sensor-forecast.csv"}
OTHER_BACKTESTS = {WEEK: "week-ahead-backtest.csv"}
EXPLANATION = "explain-{}.csv", "explain-{}.html"
WHAT_IF_FILES = _, EFFECTS, USUAL_PLAN, PLANS = REPORT, "effects.csv", "usual-plan.csv", "plans.csv"
ADVICE_FILES = _, _, PLAN_FILE, PERIODS = REPORT, EFFECTS, "plan.csv", "periods.csv"
INDEX_FILES = _, COMPARISON = INDEX, "comparison.csv"
STUDY_TABLES = ("results.csv", "predictions.csv", "importance.csv", "agreement.csv")
MODEL_FILES = MODEL_WEIGHTS, MODEL_HEADER = "model.safetensors", "model.json"
STUDY_FILES = (REPORT, *STUDY_TABLES, "figures/*.svg")
RUN_FILES = (
    REPORT,
    SUMMARY,
    *(name.format(target) for name in (FORECAST, BACKTEST, SCORES) for target in TARGETS),
    *OTHER_FORECASTS.values(),
    *OTHER_BACKTESTS.values(),
    *(f"{MODELS}/{target}/{name}" for target in TARGETS for name in MODEL_FILES),
)
_EXPLANATIONS = [name.format(target) for name in EXPLANATION for target in TARGETS]
RESULT_NAMES = re.compile(
    "|".join(
        [
            *map(
                re.escape,
                (*RUN_FILES, *MODEL_FILES, *WHAT_IF_FILES, *ADVICE_FILES, *INDEX_FILES, *_EXPLANATIONS),
            ),
            r".*\.onnx\.json",
            r"(forecast|backtest|scores)-column-.*\.(csv|json)",
        ]
    )
)
# What a file of ours holds, by its name or ending, for those that no manifest lists.
_SIGNATURES = {
    ".html": re.escape(f"<footer>{PAGE_SIGNATURE}").encode(),
    ".csv": rb"\A((origin,)?time,variable,q05,q25,q50,q75,q95(,measured)?\n|input,time,variable,centre,spread\n)",
    **dict.fromkeys(STUDY_TABLES, rb"\Aprotocol,"),
    ".toml": rb'\Aversion = 1\nname = "Simulated tomato greenhouse"\n(.*\n){3}\Z',
    ".json": rb'\A\{\n  ("version": \d+,\n  "(hortcast|target|checksum)"|"origins": \d+,\n  "first"'
    rb'|"forecasts": \d+,\n  "measured_weather")',
    ".safetensors": rb'"hortcast":',
    ".onnx": rb"hortcast",
    ".svg": rb'\A<svg [\s\S]* id="c[0-9a-f]{6}figure_1"',
}
_SIDING = ".hortcast-siding"
_MOST_MIRRORED = 2000  # entries of a folder, beyond which it is too busy a place to swap
_AT_CWD, _EXCHANGE = -100, 2  # Linux's AT_FDCWD; its RENAME_EXCHANGE, and macOS's RENAME_SWAP


def stem_of(target: str) -> str:
    """What stands for a target in a file's name. A logged column's own name may hold any sign."""
    return target if target in TARGETS else f"column-{as_site_name(target).replace(' ', '-')}"


def onnx_files(path: Path) -> list[str]:
    """The patterns of an exported model and its description."""
    return [glob.escape(path.name), glob.escape(f"{path.name}.json")]


def claim(folder: Path, patterns: Sequence[str]) -> list[str]:
    """The earlier results that match glob patterns. Refuses if any such file is not known to be hortcast's."""
    for place in (folder, *folder.parents):
        if place.exists() and not place.is_dir():
            raise InputError(f"{place} is a file. Give a folder to --out.")
    listed = _manifest(folder)
    found = sorted({path for pattern in patterns for path in folder.glob(pattern)})
    for path in found:
        if not _is_ours(path, listed.get(path.relative_to(folder).as_posix())):
            raise InputError(
                f"{path} would be replaced, but hortcast did not write it, or it has been changed since. "
                "Move it away, or write the results elsewhere."
            )
    return [path.relative_to(folder).as_posix() for path in found]


@contextmanager
def publishing(folder: Path, patterns: Sequence[str], listed: bool = True) -> Iterator[Path]:
    """Yield a scratch folder whose files take the place of all that match ``patterns``, once the block has succeeded.

    Args:
        listed: Whether to enter them in the folder's manifest, so that a later change to one is noticed.
    """
    with tempfile.TemporaryDirectory(prefix="hortcast-") as name:
        scratch = Path(name)
        yield scratch
        folder.mkdir(parents=True, exist_ok=True)
        folder = folder.resolve()
        with _alone_in(folder.parent):
            old, entries = claim(folder, patterns), _manifest(folder)
            new = [
                path.relative_to(scratch).as_posix() for path in sorted(scratch.rglob("*")) if path.is_file()
            ]
            if listed or entries:
                entries = {name: digest for name, digest in entries.items() if name not in old}
                entries |= {name: _digest(scratch / name) for name in new}
                (scratch / MANIFEST).write_text(
                    json.dumps({"version": MANIFEST_VERSION, "files": entries}, indent=2)
                )
                old, new = [*old, MANIFEST], [MANIFEST, *new]
            _commit(scratch, folder, old, new)


def _is_ours(path: Path, digest: str | None) -> bool:
    if not path.is_file() or path.is_symlink():
        return False
    # A model is saved without a manifest, and has a checksum of its own.
    if digest and (digest == _digest(path) or path.name not in MODEL_FILES):
        return digest == _digest(path)
    if path.name.startswith("simulated-") and path.with_name("site.toml").exists():
        return _is_ours(path.with_name("site.toml"), None)
    signature = _SIGNATURES.get(path.name) or _SIGNATURES.get(path.suffix)
    return bool(signature and re.search(signature, path.read_bytes()))


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _manifest(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _commit(scratch: Path, folder: Path, old: list[str], new: list[str]) -> None:
    """Show a mirror of the folder with the new results in it while the folder itself is brought up to date.

    The mirror is hard links, and each swap is one system call. The folder keeps its identity, so a shell that
    stands in it, or a container that has it mounted, is not left with a deleted one.
    """
    siding = folder.with_name(f".{folder.name}{_SIDING}")
    _clear(siding, folder)
    try:
        is_swapped = _mirror(folder, siding, scratch, old, new) and _exchange(folder, siding)
        if is_swapped:
            _replace_files(folder, siding, old, new)
            _exchange(folder, siding)
    finally:
        _clear(siding, folder)
    if not is_swapped:
        inside = folder / _SIDING
        shutil.rmtree(inside, ignore_errors=True)
        try:
            shutil.copytree(scratch, inside)
            _replace_files(inside, folder, old, new)
        finally:
            shutil.rmtree(inside, ignore_errors=True)


def _mirror(folder: Path, siding: Path, scratch: Path, old: list[str], new: list[str]) -> bool:
    """Make the siding what the folder is to become. False where the folder cannot or should not be swapped."""
    if sys.platform == "win32" or len(list(islice(folder.rglob("*"), _MOST_MIRRORED))) == _MOST_MIRRORED:
        return False
    try:
        shutil.copytree(folder, siding, symlinks=True, copy_function=os.link)
        _remove(siding, old)
        for name in new:
            (siding / name).parent.mkdir(parents=True, exist_ok=True)
            with (scratch / name).open("rb") as source, (siding / name).open("xb") as copy:
                shutil.copyfileobj(source, copy)
                copy.flush()
                os.fsync(copy.fileno())
    except OSError:
        return False
    return True


def _replace_files(source: Path, folder: Path, old: list[str], new: list[str]) -> None:
    """All the old go before any new comes, and a page comes last, so that even a part is never a mix."""
    _remove(folder, sorted(old, key=lambda name: (name == MANIFEST, not name.endswith(".html"))))
    for name in sorted(new, key=lambda name: name.endswith(".html")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if source.name == _SIDING:
            (source / name).replace(folder / name)
        else:
            os.link(source / name, folder / name)


def _remove(folder: Path, names: list[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it holds something else
                (folder / parent).rmdir()


def _clear(siding: Path, folder: Path) -> None:
    """Remove a siding, also one that a kill has left. What someone else saved in it meanwhile moves to the folder."""
    if not siding.is_dir():
        return
    ours = {*_manifest(siding), *_manifest(folder), MANIFEST}
    for path in [path for path in siding.rglob("*") if path.is_file()]:
        name = path.relative_to(siding)
        is_a_result = name.as_posix() in ours or RESULT_NAMES.fullmatch(path.name)
        if not is_a_result and not os.path.lexists(folder / name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            path.replace(folder / name)
    shutil.rmtree(siding, ignore_errors=True)


def _exchange(first: Path, second: Path) -> bool:
    """Swap two folders at once. False where the system or the file system cannot."""
    library, names = ctypes.CDLL(None), (os.fsencode(first), os.fsencode(second))
    if hasattr(library, "renameat2"):
        return library.renameat2(_AT_CWD, names[0], _AT_CWD, names[1], _EXCHANGE) == 0
    return hasattr(library, "renamex_np") and library.renamex_np(*names, _EXCHANGE) == 0


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Wait for any other process that is publishing beside this one."""
    if sys.platform == "win32" or not os.access(folder, os.R_OK):
        yield
        return
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
