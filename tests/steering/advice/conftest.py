import functools
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest

import hortcast as hc
from hortcast.config import config_from
from hortcast.pipeline.ahead import outlook_for
from hortcast.simulate.showcase import PRICES, write_showcase

NOW = pd.Timestamp("2026-02-10", tz="Europe/Amsterdam")


@pytest.fixture(scope="session")
def house(tmp_path_factory):
    """The simulated house at a Tuesday's midnight. Its lamps burn from 06:00 to 20:00, when power is dearest."""
    folder = tmp_path_factory.mktemp("showcase")
    write_showcase(folder / "exports", folder, NOW)
    site = hc.read(folder / "exports")
    weather, model = outlook_for(site)[0], hc.fit(site, "climate", "pretrained")
    prices, usual = hc.read_prices(folder / PRICES, site), hc.usual_plan(site, weather, 24)

    def advise(of=site, settings=None, **options):
        config = config_from(site.config.model_dump(exclude_unset=True) | (settings or {}))
        given = {"prices": prices, "usual": usual, "model": model, "now": NOW} | options
        return hc.advise(replace(of, config=config), weather, **given)

    return SimpleNamespace(
        folder=folder,
        site=site,
        weather=weather,
        model=model,
        prices=prices,
        usual=usual,
        advise=advise,
        advice=functools.cache(advise),
    )
