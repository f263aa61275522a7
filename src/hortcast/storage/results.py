"""A folder of results: only what hortcast wrote is replaced, and a kill never leaves old beside new."""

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
from pathlib import Path

from hortcast.errors import InputError
from hortcast.glossary import TARGETS
from hortcast.messages import Message
from hortcast.storage.names import as_site_name

MANIFEST = ".hortcast.json"
MANIFEST_VERSION = 1
PAGE_SIGNATURE = "Made by hortcast"  # in the footer of every page
# The names that the commands give their results. Those with braces are one for each target.
REPORT, SUMMARY, INDEX, MODELS = "report.html", "summary.json", "index.html", "models"
FORECAST, BACKTEST, SCORES = "forecast-{}.csv", "backtest-{}.csv", "scores-{}.json"
WEEK, SENSORS = "week", "sensors"  # the climate by the day and by probe, which are no targets of their own
_OTHER_FORECASTS = {WEEK: "week-ahead-forecast.csv", SENSORS: "by-sensor-forecast.csv"}
_OTHER_BACKTESTS = {WEEK: "week-ahead-backtest.csv"}
EXPLANATION = "explain-{}.csv", "explain-{}.html"
WHAT_IF_FILES = _, EFFECTS, USUAL_PLAN, PLANS = REPORT, "effects.csv", "usual-plan.csv", "plans.csv"
ADVICE_FILES = _, _, PLAN_FILE, PERIODS = REPORT, EFFECTS, "plan.csv", "periods.csv"
FAULT_FILES = _, FAULTS = REPORT, "faults.csv"
INDEX_FILES = _, COMPARISON = INDEX, "comparison.csv"
STUDY_TABLES = ("results.csv", "predictions.csv", "importance.csv", "agreement.csv")
MODEL_FILES = MODEL_WEIGHTS, MODEL_HEADER = "model.safetensors", "model.json"
STUDY_FILES = (REPORT, *STUDY_TABLES, "figures/*.svg")
RUN_FILES = (
    REPORT,
    SUMMARY,
    *(name.format(target) for name in (FORECAST, BACKTEST, SCORES) for target in TARGETS),
    *_OTHER_FORECASTS.values(),
    *_OTHER_BACKTESTS.values(),
    *(f"{MODELS}/{target}/{name}" for target in TARGETS for name in MODEL_FILES),
)
_EXPLANATIONS = [name.format(target) for name in EXPLANATION for target in TARGETS]
RESULT_NAMES = re.compile(
    "|".join(
        [
            *map(
                re.escape,
                (
                    *RUN_FILES,
                    *MODEL_FILES,
                    *WHAT_IF_FILES,
                    *ADVICE_FILES,
                    FAULTS,
                    *INDEX_FILES,
                    *_EXPLANATIONS,
                ),
            ),
            r".*\.onnx\.json",
            r"(forecast|backtest|scores)-column-.*\.(csv|json)",
        ]
    )
)
# Keys of the JSON beside a saved model, and of that beside an exported one.
_DESCRIPTIONS = ({"version", "target", "name", "settings"}, {"version", "hortcast", "inputs", "outputs"})
_SIDING = ".hortcast-siding"  # in the folder, so that moving a file from it into place is one step


def stem_of(target: str) -> str:
    """What stands for a target in a file's name. A logged column's own name may hold any sign."""
    return target if target in TARGETS else f"column-{as_site_name(target).replace(' ', '-')}"


def forecast_file(name: str) -> str:
    """The name of the file with a target's forecast, or with that of ``WEEK`` or ``SENSORS``."""
    return _OTHER_FORECASTS.get(name) or FORECAST.format(stem_of(name))


def backtest_file(name: str) -> str:
    """The same for its backtest."""
    return _OTHER_BACKTESTS.get(name) or BACKTEST.format(stem_of(name))


def onnx_files(path: Path) -> list[str]:
    """The patterns of an exported model and its description."""
    return [glob.escape(path.name), glob.escape(f"{path.name}.json")]


def claim(folder: Path, patterns: Sequence[str]) -> list[str]:
    """The earlier results that match glob patterns. Refuses if any such file is not known to be hortcast's."""
    for place in (folder, *folder.parents):
        if place.exists() and not place.is_dir():
            raise InputError(Message("storage.not_a_folder", path=place))
    listed = _manifest(folder)
    found = sorted({path for pattern in patterns for path in folder.glob(pattern)})
    for path in found:
        if not _is_ours(path, listed.get(path.relative_to(folder).as_posix())):
            raise InputError(Message("storage.not_ours", path=path))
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
        with _alone_in(folder):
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
                new = [MANIFEST, *new]
            _commit(scratch, folder, old, new)


def _is_ours(path: Path, digest: str | None) -> bool:
    if not path.is_file() or path.is_symlink():
        return False
    if digest and path.name not in MODEL_FILES:
        return digest == _digest(path)
    return digest == _digest(path) or _is_our_model(path)


def _is_our_model(path: Path) -> bool:
    """Saved, exported and pretrained models are in no manifest, and go by their headers.

    The checksum is not asked for, since the cure for a damaged model is to save a new one over it.
    """
    from hortcast.storage.packing import header_of  # which loads numpy

    with suppress(ValueError, KeyError, TypeError):
        match path.suffix:
            case ".safetensors":
                return bool(header_of(path.read_bytes()))
            case ".onnx":
                return b'"hortcast": "' in path.read_bytes()
            case ".json" if path.name == MODEL_HEADER or path.stem.endswith(".onnx"):
                return any(keys <= dict(json.loads(path.read_bytes())).keys() for keys in _DESCRIPTIONS)
    return False


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _manifest(folder: Path) -> dict[str, str]:
    try:
        return dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def _commit(scratch: Path, folder: Path, old: list[str], new: list[str]) -> None:
    """All the old go before any new comes, and a page is first to go and last to come, so a part is never a mix."""
    siding = folder / _SIDING
    shutil.rmtree(siding, ignore_errors=True)
    try:
        shutil.copytree(scratch, siding)
        _remove(folder, sorted(old, key=lambda name: not name.endswith(".html")))
        for name in sorted(new, key=lambda name: name.endswith(".html")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (siding / name).replace(folder / name)
    finally:
        shutil.rmtree(siding, ignore_errors=True)


def _remove(folder: Path, names: list[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)
        for parent in Path(name).parents[:-1]:
            with suppress(OSError):  # it holds something else
                (folder / parent).rmdir()


@contextmanager
def _alone_in(folder: Path) -> Iterator[None]:
    """Wait for any other process that is publishing in the folder."""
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
