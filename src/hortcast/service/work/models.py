"""Each site's climate model: a quick first one, then refits that must prove themselves.

Models of energy and harvest learn from the records as they forecast, so they need neither.
"""

import os
from concurrent.futures.process import BrokenProcessPool
from typing import NamedTuple, cast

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
from hortcast.messages import Message
from hortcast.pipeline.questions import QUICK_MODEL
from hortcast.service.store import models as stored_models
from hortcast.service.store.database import Entry, Store
from hortcast.service.store.models import Stored
from hortcast.service.work.worker import logger
from hortcast.site import Site
from hortcast.storage.packing import pack, unpack
from hortcast.targets.climate import forecast_start

TRIAL = pd.Timedelta(days=7)  # both the time between refits and the data that judges one


class _Loaded(NamedTuple):
    """A model, the last import that it can have seen, and the site's ``past_revision`` when it was the one in use."""

    model: ClimateForecaster
    last_import: int
    past_revision: int

    def suits(self, entry: Entry, site: Site) -> bool:
        """Not after a sensor or the first weather is added; nor, until it is tuned, once more of its past has come."""
        lacks_weather = "temp_out" in site.only_modelled and "temp_out" not in self.model.modelled
        lacks_past = self.model.name == QUICK_MODEL and self.last_import < entry.last_backfill
        return set(forecastable(site)) <= set(self.model.variables) and not (lacks_past or lacks_weather)


class Models:
    """The models in use, kept in the store and in memory."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._loaded: dict[int, _Loaded] = {}
        self._process = lone_process()

    def of(self, entry: Entry, site: Site) -> ClimateForecaster:
        """The site's model. Without one that suits it, the pretrained network starts afresh."""
        loaded, why = self._loaded.get(entry.id), {}
        if loaded is None or loaded.past_revision != entry.past_revision:
            try:
                loaded = self._load(entry)
            except Damaged as damage:
                logger.warning("The model of %r starts afresh: %s", entry.name, damage)
                loaded, why = None, {"reason": Message("service.model_was_damaged")}
        if loaded and loaded.suits(entry, site):
            return loaded.model
        model = cast(ClimateForecaster, fit(site, "climate", QUICK_MODEL))
        outcome = {"outcome": "first model"}
        stored_models.record(self._store, entry, forecast_start(site), outcome | why, pack(*model.stored()))
        self._keep(entry, model)
        return model

    def forget(self, entry: Entry) -> None:
        """Free what only a deleted site used."""
        self._loaded.pop(entry.id, None)
        stored_models.drop_unused_networks(self._store)

    def is_due(self, entry: Entry, data_end: pd.Timestamp) -> bool:
        """Whether a whole trial's data has come in that the model in use cannot have seen."""
        last = stored_models.last_refit(self._store, entry)
        return last is not None and data_end - last["data_end"] >= TRIAL

    def refit(self, entry: Entry, site: Site, with_weather: bool) -> None:
        """Fit a new model in another process, and put it to use if it is no worse."""
        try:
            ratio, content = self._process.submit(
                _in_background, site, stored_models.content(self._store, entry), with_weather
            ).result()
        except BrokenProcessPool:
            self._process = lone_process()
            raise
        except NotEnoughData as reason:
            stored_models.record(
                self._store, entry, forecast_start(site), {"outcome": "kept", "reason": str(reason)}
            )
            return
        if self._store.entry(entry.name).past_revision != entry.past_revision:
            return  # what it learnt from may have been taken back
        outcome = {"outcome": "replaced" if content else "kept", "crps_new_over_old": ratio}
        stored_models.record(self._store, entry, forecast_start(site), outcome, content)
        if content and self._load(entry):
            self._store.touch(entry)

    def close(self) -> None:
        """End the process that refits."""
        self._process.shutdown()

    def _load(self, entry: Entry) -> _Loaded | None:
        content = stored_models.content(self._store, entry)
        return self._keep(entry, _unpack(content)) if content else None

    def _keep(self, entry: Entry, model: ClimateForecaster) -> _Loaded:
        seen = stored_models.last_import_seen(self._store, entry)
        self._loaded[entry.id] = _Loaded(model, seen, entry.past_revision)
        return self._loaded[entry.id]


def trial(site: Site, old: ClimateForecaster, new: ClimateForecaster, with_weather: bool) -> float:
    """The new model's CRPS over the old one's on the site's last week: a geometric mean over variables."""
    first_row = int(site.hourly.index.searchsorted(forecast_start(site) - TRIAL))
    errors = []
    for model in (new, old):
        if (replayed := model.recent_windows(site, first_row)) is None:
            raise NotEnoughData(Message("service.no_trial_week"))
        windows, measured = replayed
        crps = model.distribution(windows if with_weather else windows.blind()).crps(measured)
        errors.append([mean(crps[..., CLIMATE.index(name)]) for name in old.variables])
    ratio = float(np.exp(mean(np.log(np.divide(errors[0], errors[1])))))
    if np.isnan(ratio) or not set(old.variables) & set(forecastable(site)) <= set(new.variables):
        raise NotEnoughData(Message("service.no_rival"))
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
        raise Damaged(Message("service.no_checksum"))
    model = cast(ClimateForecaster, rebuild(header, arrays | network))
    if isinstance(model, Pretrained):
        own, shipped = model.network.state_dict(), shipped_network().state_dict()
        if all(own[name].equal(weights) for name, weights in shipped.items()):
            model.network = shipped_network()  # one copy in memory serves every site
    return model
