"""Each site's climate model: a quick first one, then refits that must prove themselves.

Models of energy and harvest learn from the records as they forecast, so they need neither.
"""

import json
import os
import tempfile
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.evaluation.scores import mean
from hortcast.forecasters.catalogue import fit, load
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.climate.pretrained import Pretrained, shipped_network
from hortcast.forecasters.climate.windows import forecast_start, forecastable
from hortcast.glossary import CLIMATE
from hortcast.jobs import lone_process
from hortcast.service.store import Entry, Store
from hortcast.site import Site

TRIAL = pd.Timedelta(days=7)  # both the time between refits and the data that judges one


class Models:
    """The models in use, kept in the store and in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[int, ClimateForecaster] = {}
        self._process = lone_process()

    def of(self, entry: Entry, site: Site) -> ClimateForecaster:
        """The site's model. Without one, or after a sensor is added, the pretrained network starts afresh."""
        variables = forecastable(site)
        if entry.id not in self._loaded and (content := self._content(entry)):
            with suppress(InputError, RuntimeError):  # another release's model, which starts afresh below
                self._loaded.setdefault(entry.id, _unpack(content))
        model = self._loaded.get(entry.id)
        if model is None or not set(variables) <= set(model.variables):
            model = cast(ClimateForecaster, fit(site, "climate", "pretrained"))
            self._record(entry, forecast_start(site), {"outcome": "first model"}, _pack(model))
            self._loaded[entry.id] = model
        return model

    def forget(self, entry: Entry) -> None:
        """Free the memory of a deleted site."""
        self._loaded.pop(entry.id, None)

    def last_refit(self, entry: Entry) -> dict[str, Any] | None:
        """Where the data ended at the last attempt, and what came of it."""
        rows = self._store.rows(
            "SELECT data_end, outcome FROM refits WHERE site = ? ORDER BY rowid DESC LIMIT 1", entry.id
        )
        return next(
            ({"data_end": pd.Timestamp(end, unit="s", tz="UTC")} | json.loads(text) for end, text in rows),
            None,
        )

    def is_due(self, entry: Entry, data_end: pd.Timestamp) -> bool:
        """Whether a whole trial's data has come in that the model in use cannot have seen."""
        last = self.last_refit(entry)
        return last is not None and data_end - last["data_end"] >= TRIAL

    def refit(self, entry: Entry, site: Site, with_weather: bool) -> None:
        """Fit a new model in another process, and put it to use if it is no worse."""
        try:
            ratio, content = self._process.submit(
                _in_background, site, self._content(entry), with_weather
            ).result()
        except BrokenProcessPool:
            self._process = lone_process()
            raise
        except NotEnoughData as reason:
            self._record(entry, forecast_start(site), {"outcome": "kept", "reason": str(reason)})
            return
        outcome = {"outcome": "replaced" if content else "kept", "crps_new_over_old": ratio}
        self._record(entry, forecast_start(site), outcome, content)
        if content:
            self._loaded[entry.id] = _unpack(content)
            self._store.touch(entry)

    def close(self) -> None:
        """End the process that refits."""
        self._process.shutdown()

    def _content(self, entry: Entry) -> bytes:
        rows = self._store.rows("SELECT content FROM models WHERE site = ?", entry.id)
        return rows[0][0] if rows else b""

    def _record(
        self, entry: Entry, end: pd.Timestamp, outcome: dict[str, Any], content: bytes | None = None
    ) -> None:
        with self._store.transaction():
            self._store.rows(
                "INSERT INTO refits VALUES (?, ?, ?)", entry.id, int(end.timestamp()), json.dumps(outcome)
            )
            if content:
                self._store.rows("REPLACE INTO models (site, content) VALUES (?, ?)", entry.id, content)


def trial(site: Site, old: ClimateForecaster, new: ClimateForecaster, with_weather: bool) -> float:
    """The new model's CRPS over the old one's on the site's last week: a geometric mean over variables."""
    first_row = int(site.hourly.index.searchsorted(forecast_start(site) - TRIAL))
    errors = []
    for model in (new, old):
        if (replayed := model.recent_windows(site, first_row)) is None:
            raise NotEnoughData("The last week has too few readings to compare two models on.")
        windows, measured = replayed
        if not with_weather:
            windows = replace(windows, ahead=np.full_like(windows.ahead, np.nan))
        crps = model.distribution(windows).crps(measured)
        errors.append([mean(crps[..., CLIMATE.index(name)]) for name in old.variables])
    ratio = float(np.exp(mean(np.log(np.divide(errors[0], errors[1])))))
    if np.isnan(ratio) or not set(old.variables) & set(forecastable(site)) <= set(new.variables):
        raise NotEnoughData("Before the last week, there are too few readings to fit a rival to.")
    return ratio


def _in_background(site: Site, content: bytes, with_weather: bool) -> tuple[float, bytes | None]:
    if hasattr(os, "nice"):
        os.nice(19)
    new = cast(ClimateForecaster, fit(site.before(forecast_start(site) - TRIAL), "climate"))
    ratio = trial(site, _unpack(content), new, with_weather)
    return ratio, _pack(new) if ratio <= 1 else None


def _pack(model: ClimateForecaster) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        model.save(folder)
        return Path(folder, "model.safetensors").read_bytes()


def _unpack(content: bytes) -> ClimateForecaster:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.safetensors").write_bytes(content)
        model = cast(ClimateForecaster, load(folder))
    if isinstance(model, Pretrained):
        own, shipped = model.network.state_dict(), shipped_network().state_dict()
        if all(own[name].equal(weights) for name, weights in shipped.items()):
            model.network = shipped_network()  # one copy in memory serves every site
    return model
