"""Each site's climate model: a quick first one, then refits that must prove themselves.

Models of energy and harvest learn from the records as they forecast, so they need neither.
"""

import json
import os
from concurrent.futures.process import BrokenProcessPool
from typing import Any, cast

import numpy as np
import pandas as pd

from hortcast.errors import Damaged, NotEnoughData
from hortcast.evaluation.scores import mean
from hortcast.forecasters.catalogue import fit, rebuild
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.climate.pretrained import Pretrained, shipped_network
from hortcast.forecasters.climate.windows import forecastable
from hortcast.glossary import CLIMATE
from hortcast.jobs import lone_process
from hortcast.service.store.database import Entry, Store
from hortcast.service.store.schema import split_model
from hortcast.service.work.worker import logger
from hortcast.site import Site
from hortcast.storage.packing import pack, unpack
from hortcast.targets.climate import forecast_start

Stored = tuple[bytes, bytes]  # a model's own part, and its network
TRIAL = pd.Timedelta(days=7)  # both the time between refits and the data that judges one


class Models:
    """The models in use, kept in the store and in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[int, ClimateForecaster] = {}
        self._process = lone_process()

    def of(self, entry: Entry, site: Site) -> ClimateForecaster:
        """The site's model. Without one, or after a sensor is added, the pretrained network starts afresh."""
        variables, why = forecastable(site), {}
        if entry.id not in self._loaded and (content := self._content(entry)):
            try:
                self._loaded.setdefault(entry.id, _unpack(content))
            except Damaged as damage:
                logger.warning("The model of %r starts afresh: %s", entry.name, damage)
                why = {"reason": "the stored model was damaged"}
        model = self._loaded.get(entry.id)
        if model is None or not set(variables) <= set(model.variables):
            model = cast(ClimateForecaster, fit(site, "climate", "pretrained"))
            self._record(entry, forecast_start(site), {"outcome": "first model"} | why, pack(*model.stored()))
            self._loaded[entry.id] = model
        return model

    def forget(self, entry: Entry) -> None:
        """Free what only a deleted site used."""
        self._loaded.pop(entry.id, None)
        self._drop_unused_networks()

    def last_refit(self, entry: Entry) -> dict[str, Any] | None:
        """Where the data ended at the last attempt, and what came of it."""
        rows = self._store.rows(
            "SELECT data_end, outcome FROM refits WHERE site = ? AND json_valid(outcome) ORDER BY rowid DESC LIMIT 1",
            entry.id,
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
        if content and (stored := self._content(entry)):
            self._loaded[entry.id] = _unpack(stored)
            self._store.touch(entry)

    def close(self) -> None:
        """End the process that refits."""
        self._process.shutdown()

    def _content(self, entry: Entry) -> Stored | None:
        rows = self._store.rows(
            "SELECT models.content, coalesce(networks.content, x'') FROM models "
            "LEFT JOIN networks ON network = digest WHERE site = ?",
            entry.id,
        )
        return (rows[0][0], rows[0][1]) if rows else None

    def _drop_unused_networks(self) -> None:
        self._store.rows(
            "DELETE FROM networks WHERE digest NOT IN (SELECT network FROM models WHERE network NOT NULL)"
        )

    def _record(
        self, entry: Entry, end: pd.Timestamp, outcome: dict[str, Any], content: bytes | None = None
    ) -> None:
        with self._store.transaction():
            self._store.rows(
                "INSERT INTO refits VALUES (?, ?, ?)", entry.id, int(end.timestamp()), json.dumps(outcome)
            )
            if content:
                own, digest, network = split_model(content)
                # Writing only what differs spares the disk, and mends a damaged copy.
                self._store.rows(
                    "INSERT INTO networks VALUES (?1, ?2) ON CONFLICT DO UPDATE SET content = ?2 WHERE content != ?2",
                    digest,
                    network,
                )
                self._store.rows(
                    "REPLACE INTO models (site, content, network) VALUES (?, ?, ?)", entry.id, own, digest
                )
                self._drop_unused_networks()


def trial(site: Site, old: ClimateForecaster, new: ClimateForecaster, with_weather: bool) -> float:
    """The new model's CRPS over the old one's on the site's last week: a geometric mean over variables."""
    first_row = int(site.hourly.index.searchsorted(forecast_start(site) - TRIAL))
    errors = []
    for model in (new, old):
        if (replayed := model.recent_windows(site, first_row)) is None:
            raise NotEnoughData("The last week has too few readings to compare two models on.")
        windows, measured = replayed
        crps = model.distribution(windows if with_weather else windows.blind()).crps(measured)
        errors.append([mean(crps[..., CLIMATE.index(name)]) for name in old.variables])
    ratio = float(np.exp(mean(np.log(np.divide(errors[0], errors[1])))))
    if np.isnan(ratio) or not set(old.variables) & set(forecastable(site)) <= set(new.variables):
        raise NotEnoughData("Before the last week, there are too few readings to fit a rival to.")
    return ratio


def _in_background(site: Site, content: Stored | None, with_weather: bool) -> tuple[float, bytes | None]:
    if hasattr(os, "nice"):
        os.nice(19)
    assert content is not None
    new = cast(ClimateForecaster, fit(site.before(forecast_start(site) - TRIAL), "climate"))
    ratio = trial(site, _unpack(content), new, with_weather)
    return ratio, pack(*new.stored()) if ratio <= 1 else None


def _unpack(stored: Stored) -> ClimateForecaster:
    (header, arrays), (about_network, network) = map(unpack, stored)
    if "checksum" not in header or "checksum" not in about_network:
        raise Damaged("it has no checksum")
    model = cast(ClimateForecaster, rebuild(header, arrays | network))
    if isinstance(model, Pretrained):
        own, shipped = model.network.state_dict(), shipped_network().state_dict()
        if all(own[name].equal(weights) for name, weights in shipped.items()):
            model.network = shipped_network()  # one copy in memory serves every site
    return model
