"""The one shape that every model has, and how it is stored."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from hortcast.errors import Damaged, InputError
from hortcast.forecast import Forecast
from hortcast.forecasters.sensors import at_sensors
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, HOUR, name_length
from hortcast.site import Site
from hortcast.storage.files import write_json
from hortcast.storage.packing import pack, unpack
from hortcast.storage.results import MODEL_FILES, MODEL_HEADER, MODEL_WEIGHTS, publishing
from hortcast.targets import step_of, target_named
from hortcast.targets.base import Target

FORMAT_VERSION = 5
_LOST_BLOCK = bytes(512)
_MOST_SAMPLES = 100_000
State = tuple[dict[str, Any], dict[str, np.ndarray]]
USERS_CLASSES: dict[str, type["Forecaster"]] = {}


class Forecaster:
    """A fitted model of one ``target``; ``name`` is what ``hortcast.fit`` knows it by.

    A subclass defines ``forecast``, or else ``predict``. One that learns anything defines ``fit``, and to be
    saved, ``state`` and ``from_state``.
    """

    target: str = "climate"
    name: str = "own"

    def __init__(self, target: str | None = None, name: str | None = None) -> None:
        self.target, self.name = target or self.target, name or self.name

    def __init_subclass__(cls) -> None:
        if not cls.__module__.startswith("hortcast."):
            USERS_CLASSES[_path_of(cls)] = cls

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.target}: {self.description}>"

    @property
    def description(self) -> Message:
        """What the model is, in words for a report."""
        return Message.of(self.name)

    def _own_target(self) -> Target:
        return target_named(self.target)

    @classmethod
    def fit(cls, site: Site, target: str, name: str, seed: int = 0) -> Self:
        """Learn from everything in ``site``. Raises ``NotEnoughData`` when that is too little."""
        return cls(target, name)

    def predict(
        self,
        site: Site,
        weather: pd.DataFrame | Outlook | None = None,
        *,
        plan: pd.DataFrame | None = None,
        picks: Sequence[Any] | None = None,
        horizon: int | None = None,
        step: str | pd.Timedelta | None = None,
        samples: int = 1000,
        seed: int = 0,
        measured_weather: bool = True,
        by_sensor: bool = False,
    ) -> Forecast:
        """Forecast from where the site's data ends. The notes name whatever was given and not used.

        Args:
            weather: See ``Outlook.of``. It may cover only some of the time, or some quantities.
            plan: See ``Plan.of``. What it leaves out stays as usual.
            picks: The dates on which the crop will be picked.
            horizon: In steps: 12 quarter-hours, 24 hours, 7 days or 4 weeks by default.
            step: Another step than the target's own, where the model has one: "15min" or "1D" for the climate,
                and "1h" for heat and electricity.
            measured_weather: True takes ``weather`` as exact; False as a forecast, with errors of its own.
            by_sensor: Forecast the columns of ``site.sensors``, along the paths of the hourly climate.
        """
        outlook = Outlook.of(site, weather, picks, measured_weather, plan)
        length = self._own_target().step if (given := step_of(step)) is None else given
        if by_sensor and (self.target, length) != ("climate", HOUR):
            raise InputError(Message("forecast.by_sensor_not_hourly"))
        if outlook.plan and (start := target_named("climate", length).data_end(site)):
            span = (horizon or target_named(self.target, length).horizon) * length
            hours, end = outlook.plan.settings.index, start + (span if horizon else max(span, DAY))
            if not ((hours > start - HOUR) & (hours < end)).any():
                outlook = outlook.without_plan(Message("plan.unused_other_hours", start=start))
        if length != self._own_target().step:
            self.steps(None, samples)
            return self.in_steps_of(length, site, outlook, horizon, samples, seed)
        made = self.forecast(site, outlook, self.steps(horizon, samples), samples, seed)
        return at_sensors(site, made, outlook, seed) if by_sensor else made

    def forecast(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Forecast:
        """``predict``, once its arguments are read and checked."""
        raise NotImplementedError(f"{type(self).__name__} must define forecast or predict.")

    def in_steps_of(
        self, step: pd.Timedelta, site: Site, outlook: Outlook, horizon: int | None, samples: int, seed: int
    ) -> Forecast:
        """``forecast`` in other steps than the target's own, of which ``horizon`` is the number."""
        raise InputError(
            Message("forecast.no_such_step", model=self.name, target=self.target, step=name_length(step))
        )

    def state(self) -> State:
        """Everything that was learnt: settings for JSON, and arrays."""
        return {}, {}

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        """Rebuild the model that gave ``state``."""
        return cls(target, name)

    def save(self, folder: str | Path) -> None:
        """Write ``model.safetensors``, which holds the whole model, and ``model.json`` to read."""
        header, arrays = self.stored()
        with publishing(Path(folder), MODEL_FILES, listed=False) as scratch:
            # The settings travel inside the weights' file, so that a model is never half of each of two.
            (scratch / MODEL_WEIGHTS).write_bytes(pack(header, arrays))
            write_json(scratch / MODEL_HEADER, header)

    def stored(self) -> State:
        """The header and the arrays to store. A user's class is named in it, and must come back whole."""
        settings, arrays = self.state()
        header = {"version": FORMAT_VERSION, "target": self.target, "name": self.name, "settings": settings}
        if _path_of(type(self)) not in USERS_CLASSES:
            return header, arrays
        kind = type(self).__name__
        try:
            read, read_arrays = unpack(pack(header, arrays))
            twin = self.from_state(self.target, self.name, (read["settings"], read_arrays))
        except (TypeError, ValueError) as error:
            raise InputError(Message("storage.state_fails", kind=kind, error=str(error))) from error
        back = vars(twin) if type(twin) is type(self) else {}
        if lost := [
            key for key, value in vars(self).items() if _outline(back.get(key, ...)) != _outline(value)
        ]:
            raise InputError(Message("storage.state_loses", kind=kind, attributes=lost))
        return header | {"class": _path_of(type(self))}, arrays

    def steps(self, horizon: int | None, samples: int) -> int:
        """The horizon, once it and the number of samples are checked."""
        if not 2 <= samples <= _MOST_SAMPLES:
            raise InputError(Message("forecast.samples_out_of_range", most=_MOST_SAMPLES, samples=samples))
        return self._own_target().steps(horizon)


def _path_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def _outline(value: Any, depth: int = 6) -> Any:
    """Enough of an object's content to tell whether another is the same."""
    if not depth:
        return ""
    if isinstance(value, list | tuple):
        return [_outline(part, depth - 1) for part in value]
    if isinstance(value, dict):
        return {(isinstance(key, str), str(key)): _outline(part, depth - 1) for key, part in value.items()}
    return (
        _outline(vars(value), depth)
        if hasattr(value, "__dict__") and not hasattr(value, "shape")
        else str(value)
    )


def read_saved(folder: Path) -> State:
    """The header and arrays that ``Forecaster.save`` wrote."""
    try:
        content = (folder / MODEL_WEIGHTS).read_bytes()
    except OSError as error:
        raise InputError(
            Message("storage.no_model", folder=folder, file=MODEL_WEIGHTS, error=error.strerror)
        ) from error
    return stored_in(content, folder)


def stored_in(content: bytes, where: Path | str) -> State:
    """The same from the bytes of ``model.safetensors``."""
    try:
        header, arrays = unpack(content)
        version = header["version"]
        if version not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                Message("storage.newer_model", where=where, version=version, newest=FORMAT_VERSION)
            )
        # Format 1 has no checksum. Lost blocks read as zeros, though, and no trained weights are.
        if "checksum" not in header and (version > 1 or _LOST_BLOCK in content):
            raise Damaged(Message("storage.part_lost"))
        return header | {key: header[key] for key in ("target", "name", "settings")}, arrays
    except (Damaged, KeyError) as error:
        why = error.message if isinstance(error, Damaged) else str(error)
        raise Damaged(Message("storage.damaged_model", where=where, why=why)) from error
