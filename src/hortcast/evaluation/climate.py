"""The climate's backtest as a report shows it: blind, and beside that given the weather that came."""

from functools import partial
from typing import Any

from hortcast.evaluation.backtest import Backtest, Fit, backtest
from hortcast.evaluation.replay import Replay, outcomes, summarise
from hortcast.forecasters import catalogue
from hortcast.site import Site

__all__ = ["MODEL", "WITH_WEATHER", "backtest_climate", "compare", "outcomes", "summarise"]
MODEL, WITH_WEATHER = "hortcast", "hortcast, given measured weather"


class Fits:
    """A function that fits a model, and remembers what it has fitted to each earlier state of one site."""

    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._made: dict[int, Any] = {}

    def __call__(self, known: Site) -> Any:
        if len(known.hourly) not in self._made:
            self._made[len(known.hourly)] = self._fit(known)
        return self._made[len(known.hourly)]

    def latest(self, known: Site) -> Any:
        """The newest model that has seen no more than ``known``; a new one only if there is none."""
        earlier = [rows for rows in self._made if rows <= len(known.hourly)]
        return self._made[max(earlier)] if earlier else self(known)


def fits_of(model: str, seed: int) -> Fits:
    """Those of a built-in climate model."""
    return Fits(partial(catalogue.fit, model=model, seed=seed))


def backtest_climate(
    site: Site, fit: Fit, *, with_weather: bool = False, horizon: int | None = None, seed: int = 0
) -> list[Replay]:
    """One model's replay without the weather ahead; ``with_weather`` adds a second from the same fits."""
    test = partial(backtest, site, "climate", {MODEL: Fits(fit)}, horizon=horizon, baselines=False, seed=seed)
    return [test(measured_weather=given).replays[MODEL] for given in sorted({False, with_weather})]


def compare(site: Site, model: str | Fits = "default", with_weather: bool = False, seed: int = 0) -> Backtest:
    """A built-in model's replays, and the baselines' under their titles."""
    fits = fits_of(model, seed) if isinstance(model, str) else model
    own = backtest_climate(site, fits, with_weather=with_weather, seed=seed)
    rivals = backtest(site, "climate", {}, origins=[made.times[0] for made in own[0].forecasts], seed=seed)
    titled = {rivals.target.baselines[name]: replay for name, replay in rivals.replays.items()}
    return Backtest(rivals.target, dict(zip((MODEL, WITH_WEATHER), own, strict=False)) | titled)
