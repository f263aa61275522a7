"""Every contender as the referee's ``fit(train) -> predict(history, weather) -> quantiles``."""

import logging
from functools import cache, partial

import numpy as np
import torch

import hortcast as hc
from hortcast.glossary import CLIMATE, WEATHER

LEVELS = np.arange(1, 20) / 20
HORIZON = 24


def site_of(table):
    return hc.Site.from_frames(hourly=table, timezone="Europe/Amsterdam")


def hortcast(train, track, name):
    model = hc.fit(site_of(train), "climate", model=name)
    return lambda history, weather: model.predict(site_of(history), weather).quantiles(LEVELS)


@cache
def chronos_pipeline():
    from chronos import Chronos2Pipeline

    return Chronos2Pipeline.from_pretrained("amazon/chronos-2", device_map="cpu")


def chronos2(train, track, covariates=WEATHER, horizon=HORIZON):
    """Zero-shot, with 1,024 steps of context and the weather as covariates."""
    pipeline = chronos_pipeline()

    def predict(history, weather):
        recent = history.iloc[-1024:]
        task = {"target": recent[list(CLIMATE)].to_numpy("float32").T}
        task["past_covariates"] = {name: recent[name].to_numpy("float32") for name in covariates}
        if weather is not None:
            task["future_covariates"] = {name: weather[name].to_numpy("float32") for name in covariates}
        quantiles, _ = pipeline.predict_quantiles([task], horizon, quantile_levels=LEVELS.round(2).tolist())
        return quantiles[0].numpy().transpose(1, 0, 2)

    return predict


def tiny_time_mixer(train, track):
    """Zero-shot. It reads no weather and gives no spread, so its bands are its own past errors' quantiles."""
    from hortcast.networks.regressors.tiny_time_mixer import load_pretrained

    network = load_pretrained()

    @torch.no_grad()
    def centres(table, rows):
        values = table[list(CLIMATE)].ffill().bfill().to_numpy("float32")
        padded = np.concatenate([np.tile(values[:24], (22, 1))[-512:], values])
        return network(torch.tensor(np.stack([padded[row : row + 512] for row in rows])))[:, :HORIZON].numpy()

    rows = range(max(72, len(train) - 28 * 24), len(train) - HORIZON, 5)
    errors = np.stack([train[list(CLIMATE)].to_numpy()[row : row + HORIZON] for row in rows]) - centres(
        train, rows
    )
    offsets = np.moveaxis(np.nanquantile(errors - np.nanmedian(errors, axis=0), LEVELS, axis=0), 0, -1)
    return lambda history, weather: centres(history, [len(history)])[0, ..., None] + offsets


def nhits(train, track):
    """One network for the three series, 300 steps, with the weather as a known future where it is given."""
    from neuralforecast import NeuralForecast
    from neuralforecast.losses.pytorch import MQLoss
    from neuralforecast.models import NHITS

    logging.disable(logging.WARNING)
    known = [] if track == "past" else list(WEATHER)

    def long(table):
        filled = table.reindex(columns=[*CLIMATE, *known]).ffill().bfill().fillna(0).tz_localize(None)
        return (
            filled.rename_axis("ds").reset_index().melt(["ds", *known], var_name="unique_id", value_name="y")
        )

    network = NHITS(
        HORIZON,
        input_size=96,
        futr_exog_list=known,
        loss=MQLoss(quantiles=LEVELS.round(2).tolist()),
        scaler_type="standard",
        max_steps=300,
        windows_batch_size=128,
        enable_progress_bar=False,
        enable_model_summary=False,
        enable_checkpointing=False,
        logger=False,
    )
    forecaster = NeuralForecast([network], freq="h")
    forecaster.fit(long(train))

    def predict(history, weather):
        ahead = None if weather is None else long(weather).drop(columns="y")
        table = forecaster.predict(long(history.iloc[-192:]), futr_df=ahead).set_index(["unique_id", "ds"])
        return np.sort(np.stack([table.loc[name].to_numpy() for name in CLIMATE], axis=1), axis=-1)

    return predict


CONTENDERS = {
    name: partial(hortcast, name=name) for name in ("default", "pretrained", "cnn", "lstm", "yesterday")
} | {"ttm": tiny_time_mixer, "chronos2": chronos2, "nhits": nhits}
