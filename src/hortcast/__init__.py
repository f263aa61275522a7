"""Climate, energy and harvest forecasts from the raw exports of a greenhouse."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hortcast.errors import InputError, NotEnoughData
    from hortcast.evaluation.backtest import Backtest, backtest
    from hortcast.explanation import explain
    from hortcast.faults.diagnosis import diagnose
    from hortcast.faults.fault import Diagnosis, Fault
    from hortcast.forecast import Forecast
    from hortcast.forecasters.base import Forecaster
    from hortcast.forecasters.catalogue import fit, load
    from hortcast.ingest import read, read_all
    from hortcast.ingest.prices import read_prices
    from hortcast.outlook import Outlook
    from hortcast.pipeline.questions import advise, what_if
    from hortcast.site import Site
    from hortcast.steering.advice.result import Advice
    from hortcast.steering.comparison.compare import Comparison, compare
    from hortcast.steering.effects import Effects
    from hortcast.steering.usual import usual_plan

__version__ = "0.3.0"
__all__ = [
    "Advice",
    "Backtest",
    "Comparison",
    "Diagnosis",
    "Effects",
    "Fault",
    "Forecast",
    "Forecaster",
    "InputError",
    "NotEnoughData",
    "Outlook",
    "Site",
    "advise",
    "backtest",
    "compare",
    "diagnose",
    "explain",
    "fit",
    "load",
    "read",
    "read_all",
    "read_prices",
    "usual_plan",
    "what_if",
]

# Resolved on first use, so that `hortcast --help` waits for neither pandas nor torch.
_HOMES = {
    "Advice": "steering.advice.result",
    "Backtest": "evaluation.backtest",
    "Comparison": "steering.comparison.compare",
    "Diagnosis": "faults.fault",
    "Effects": "steering.effects",
    "Fault": "faults.fault",
    "Forecast": "forecast",
    "Forecaster": "forecasters.base",
    "InputError": "errors",
    "NotEnoughData": "errors",
    "Outlook": "outlook",
    "Site": "site",
    "advise": "pipeline.questions",
    "backtest": "evaluation.backtest",
    "compare": "steering.comparison.compare",
    "diagnose": "faults.diagnosis",
    "explain": "explanation",
    "fit": "forecasters.catalogue",
    "load": "forecasters.catalogue",
    "read": "ingest",
    "read_all": "ingest",
    "read_prices": "ingest.prices",
    "usual_plan": "steering.usual",
    "what_if": "pipeline.questions",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hortcast' has no attribute {name!r}")
    return getattr(import_module(f"hortcast.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
