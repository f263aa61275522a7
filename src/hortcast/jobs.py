"""Independent jobs on every core or on a Dask cluster, resumed after an interruption."""

import dataclasses
import hashlib
import inspect
import json
import multiprocessing
import os
import secrets
import sys
import threading
from collections.abc import Callable, Generator, Iterator, Mapping
from concurrent import futures
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pydantic
from rich import progress
from rich.console import Console

from hortcast.errors import Damaged, InputError
from hortcast.messages import Message
from hortcast.storage.files import jsonable, replacing
from hortcast.storage.packing import pack, unpack

FORMAT_VERSION = 2
_ARRAY = "$array"
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")

Task = Callable[[], bytes | Message]  # gives a packed result, or why there is none
Ends = Generator[tuple[str, bytes | Message], None, None]


@dataclasses.dataclass(frozen=True)
class Finished:
    """How the jobs ended, by name and in the order given.

    Attributes:
        failures: Why each failed job failed. It runs again next time.
        reused: The jobs whose results an earlier run had left.
    """

    results: dict[str, Any]
    failures: dict[str, Message]
    reused: list[str]


def run_jobs(
    function: Callable[[Any], Any],
    jobs: Mapping[str, Any],
    folder: str | Path,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    label: str = "Working",
    still_holds: Callable[[str, Any], bool] | None = None,
) -> Finished:
    """Call ``function(argument)`` for each job whose result ``folder`` does not hold yet.

    Args:
        function: A module-level function, or a ``functools.partial`` of one. It returns what JSON can
            hold (NaN included), with numeric arrays anywhere inside. Tuples come back as lists.
        jobs: Each job's argument, by name; see ``fingerprint`` for what it may hold.
        workers: How many local processes, of one thread each; by default one a core. 1 is this process.
        scheduler: The address of a Dask scheduler to use instead of local processes.
        still_holds: For jobs that also write files: whether a name's kept result still describes them.
    """
    seen: dict[int, Any] = {}
    files, failures, code = {}, {}, code_digest() + _source_of(function)
    for name, argument in jobs.items():
        try:
            files[name] = Path(folder, f"{fingerprint((code, function, name, argument), seen)}.safetensors")
        except OSError as error:
            failures[name] = Message.of(str(error))
    kept = {}
    for name, file in files.items():
        with suppress(OSError, Damaged):
            kept[name] = _unpack(file)
    kept = {name: result for name, result in kept.items() if not still_holds or still_holds(name, result)}
    tasks: dict[str, Task] = {
        name: partial(_attempt, function, jobs[name], code_digest()) for name in files if name not in kept
    }
    with (
        _progress_bar(label, len(jobs) - len(tasks), len(jobs)) as advance,
        closing(_start(tasks, workers, scheduler)) as ends,
    ):
        for name, end in ends:
            if isinstance(end, bytes):
                with replacing(files[name]) as scratch:
                    scratch.write_bytes(end)
            else:
                failures[name] = end
            advance()
    results = {
        name: kept[name] if name in kept else _unpack(files[name]) for name in jobs if name not in failures
    }
    return Finished(results, {name: failures[name] for name in jobs if name in failures}, list(kept))


def fingerprint(content: Any, seen: dict[int, Any] | None = None) -> str:
    """A digest that changes whenever the content does, and is the same in every process.

    The content may hold plain values, arrays, pandas objects, dataclasses, pydantic models and named
    functions. A ``Path`` is an input and counts with all that it holds: name an output by a string.
    """
    seen = {} if seen is None else seen
    if id(content) not in seen:
        parts = _parts(content)
        if not isinstance(parts, bytes):
            parts = "".join(fingerprint(part, seen) for part in parts).encode()
        digest = hashlib.sha256(type(content).__name__.encode() + parts).hexdigest()[:32]
        seen[id(content)] = digest, content  # held, so that its id is not given to another object
    return seen[id(content)][0]


@cache
def code_digest() -> str:
    """A digest of this package's code, word lists and weights, since a result may change with any of them."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted(package.rglob("*")):
        if path.suffix in (".py", ".toml", ".html", ".safetensors"):
            digest.update(path.relative_to(package).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()


def _source_of(function: Callable[[Any], Any]) -> str:
    """The text of a function's own module, where it has one."""
    try:
        return inspect.getsource(sys.modules[getattr(function, "func", function).__module__])
    except (OSError, TypeError, KeyError, AttributeError):
        return ""


def lone_process() -> futures.ProcessPoolExecutor:
    """A pool of one fresh process, which ends with this one however this one ends."""
    return futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _end_with_parent)


def _parts(content: Any) -> bytes | list[Any]:
    match content:
        case Mapping():
            return list(content.items())
        case list() | tuple() | range():
            return list(content)
        case set() | frozenset():
            return sorted(content)
        case np.ndarray() if content.dtype != object:
            return f"{content.dtype}{content.shape}".encode() + content.tobytes()
        case pd.DataFrame() | pd.Series() | pd.Index():
            frame = pd.DataFrame(content)
            rows = pd.util.hash_pandas_object(frame).to_numpy()
            return [rows, list(frame.columns), list(map(str, [frame.index.dtype, *frame.dtypes]))]
        case Path() if content.is_file():
            with content.open("rb") as file:
                return [str(content), hashlib.file_digest(file, "sha256").digest()]
        case Path():
            return [str(content), sorted(path for path in content.rglob("*") if path.is_file())]
        case pydantic.BaseModel():
            return [content.model_dump()]
        case partial():
            return [content.func, content.args, content.keywords]
        case _ if hasattr(content, "__qualname__"):
            return [content.__module__, content.__qualname__]
        case _ if dataclasses.is_dataclass(content):
            return [getattr(content, field.name) for field in dataclasses.fields(content)]
        case _ if content is None or pd.api.types.is_scalar(content):
            return repr(content).encode()
    raise TypeError(f"A job's argument cannot hold a {type(content).__name__}.")


def _attempt(function: Callable[[Any], Any], argument: Any, code: str) -> bytes | Message:
    if code != code_digest():
        return Message("jobs.other_code")
    try:
        return _pack(function(argument))
    except InputError as error:
        return error.message
    except OSError as error:
        return Message.of(str(error))
    except Exception as error:
        return Message("jobs.raised", kind=type(error).__name__, error=str(error))


def _pack(result: Any) -> bytes:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[key := str(len(arrays))] = np.array(value, order="C")
            return {_ARRAY: key}
        if isinstance(value, np.generic):
            return value.item()
        if hasattr(value, "isoformat"):
            return jsonable(value)
        raise TypeError(f"a job's result cannot hold a {type(value).__name__}")

    text = json.dumps(result, default=set_aside)
    return pack({"version": FORMAT_VERSION, "result": text}, arrays)


def _unpack(path: Path) -> Any:
    header, arrays = unpack(path.read_bytes())
    if "checksum" not in header:
        raise Damaged(Message("storage.no_checksum"))
    return json.loads(
        header["result"], object_hook=lambda table: arrays[table[_ARRAY]] if _ARRAY in table else table
    )


@contextmanager
def _progress_bar(label: str, done: int, total: int) -> Iterator[Callable[[], None]]:
    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=Console(stderr=True),
        speed_estimate_period=6 * 3600,  # the default, 30 s, is shorter than one job
        refresh_per_second=1,
    ) as bar:
        yield partial(bar.advance, bar.add_task(label, total=total, completed=done))


def _start(tasks: dict[str, Task], workers: int | None, scheduler: str | None) -> Ends:
    if tasks and scheduler:
        return _on_dask(tasks, scheduler)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if (workers := min(workers or cores, len(tasks))) > 1:
        return _on_processes(tasks, workers)
    return ((name, task()) for name, task in tasks.items())


def _on_dask(tasks: dict[str, Task], scheduler: str) -> Ends:
    import distributed

    try:
        client = distributed.Client(scheduler, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(Message("jobs.no_scheduler", address=scheduler, error=str(error))) from error
    with client:
        suspects = []
        for name, end in _submitted(client, tasks):
            if isinstance(end, Message) and end.code == "jobs.died":
                suspects.append(name)
            else:
                yield name, end
        # Dask blames every job that a dead worker held. Only one that is alone can show which was at fault.
        for name in suspects:
            yield from _submitted(client, {name: tasks[name]})


def _submitted(client: Any, tasks: dict[str, Task]) -> Ends:
    import distributed

    run = secrets.token_hex(4)
    names = {
        client.submit(task, key=f"hortcast-{run}-{position}", priority=-position): name
        for position, (name, task) in enumerate(tasks.items())
    }
    for future in distributed.as_completed(names, loop=client.loop):
        try:
            end = future.result()
        except distributed.KilledWorker:
            end = Message("jobs.died")
        except Exception as error:
            end = Message("jobs.cluster_failed", kind=type(error).__name__, error=str(error))
        yield names.pop(future), end
        future.release()


def _on_processes(tasks: dict[str, Task], workers: int) -> Ends:
    # A pool to each process: in a shared pool, one death would fail every job that was waiting.
    waiting, running = iter(tasks.items()), {}
    with _one_thread_each(), ExitStack() as stack:

        def feed(pool: futures.Executor) -> None:
            if job := next(waiting, None):
                running[pool.submit(job[1])] = job[0], pool

        for _ in range(workers):
            feed(stack.enter_context(lone_process()))
        while running:
            for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                name, pool = running.pop(future)
                died = isinstance(future.exception(), BrokenProcessPool)
                feed(stack.enter_context(lone_process()) if died else pool)
                yield name, Message("jobs.died") if died else future.result()


@contextmanager
def _one_thread_each() -> Iterator[None]:
    """Numerical libraries read these variables on import, so a new process must inherit them."""
    before = {name: os.environ[name] for name in _THREAD_LIMITS if name in os.environ}
    os.environ.update(dict.fromkeys(_THREAD_LIMITS, "1"))
    try:
        yield
    finally:
        for name in _THREAD_LIMITS:
            del os.environ[name]
        os.environ.update(before)


def _end_with_parent() -> None:
    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
