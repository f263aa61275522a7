"""The climate's backtest as a report shows it: blind, and beside that given the weather that came."""

from functools import partial
from typing import Any

from hortcast.evaluation.backtest import Backtest, Fit, backtest
from hortcast.evaluation.replay import Replay, outcomes, summarise
from hortcast.forecasters import catalogue
from hortcast.site import Site

__all__ = ["MODEL", "WITH_WEATHER", "backtest_climate", "compare", "outcomes", "summarise"]
MODEL, WITH_WEATHER = "hortcast", "hortcast, given measured weather"


def backtest_climate(
    site: Site, fit: Fit, *, with_weather: bool = False, horizon: int | None = None, seed: int = 0
) -> list[Replay]:
    """One model's replay without the weather ahead; ``with_weather`` adds a second from the same fits."""
    fits: dict[int, Any] = {}

    def once(known: Site) -> Any:
        if len(known.hourly) not in fits:
            fits[len(known.hourly)] = fit(known)
        return fits[len(known.hourly)]

    test = partial(backtest, site, "climate", {MODEL: once}, horizon=horizon, baselines=False, seed=seed)
    return [test(measured_weather=given).replays[MODEL] for given in sorted({False, with_weather})]


def compare(site: Site, model: str = "default", with_weather: bool = False, seed: int = 0) -> Backtest:
    """A built-in model's replays, and the baselines' under their titles."""
    fit = partial(catalogue.fit, model=model, seed=seed)
    own = backtest_climate(site, fit, with_weather=with_weather, seed=seed)
    rivals = backtest(site, "climate", {}, origins=[made.times[0] for made in own[0].forecasts], seed=seed)
    titled = {rivals.target.baselines[name]: replay for name, replay in rivals.replays.items()}
    return Backtest(rivals.target, dict(zip((MODEL, WITH_WEATHER), own, strict=False)) | titled)
