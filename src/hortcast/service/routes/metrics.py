"""Prometheus metrics: the requests served, and each site's latest climate forecast."""

import time
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hortcast.evaluation.status import STATES
from hortcast.service.access import Actor
from hortcast.service.work.live import Live

_METHODS = ("GET", "POST", "PUT", "DELETE")
_ERRORS = {
    "mae": "Running mean error of the median.",
    "mae_naive": "Running mean error of repeating yesterday.",
}
_UNITS = {
    "temp_air": "celsius",
    "relative_humidity": "percent",
    "co2": "ppm",
}  # a metric has one, in its name


class Timing:
    """Counts and times requests by route, never by address, so that a caller cannot multiply the series."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._count = Counter(
            "hortcast_requests", "Requests served.", ["method", "route", "status"], registry=registry
        )
        self._seconds = Histogram(
            "hortcast_request_seconds", "Time to answer.", ["method", "route"], registry=registry
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            return await self._app(scope, receive, noting)
        finally:
            labels = (
                scope["method"] if scope["method"] in _METHODS else "other",
                getattr(scope.get("route"), "path", "other"),
            )
            self._count.labels(*labels, status).inc()
            self._seconds.labels(*labels).observe(time.perf_counter() - start)


class SiteGauges(Collector):
    """Every site that the actor may view shows its status. One without a forecast for now shows no risks or scores."""

    def __init__(self, live: Live, actor: Actor) -> None:
        self._live, self._actor = live, actor

    def collect(self) -> Iterator[Metric]:
        def gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"hortcast_{name}", meaning, labels=["site", *labels])

        states = gauge(
            "status", "1 for the state that the climate forecast is in, and 0 for the others.", "state"
        )
        unjudged = gauge("risk_not_judged", "1 for a crop risk that lacks a working sensor.", "risk")
        age = gauge("data_age_seconds", "Time since the end of the last whole hour of climate.")
        stale = gauge("stale", "1 when there is no forecast for now: the data is too old, or it failed.")
        risks = gauge("risk_probability", "The chance of a crop risk in the next 24 hours.", "risk")
        faults = gauge(
            "fault", "1 for a kind of fault that is under way, and 0 for one that is watched for.", "kind"
        )
        coverage = gauge("coverage_90", "Running share of hours inside the 90 % band.", "variable")
        errors = {
            (figure, variable): gauge(f"{figure}_{unit}", meaning, "variable")
            for figure, meaning in _ERRORS.items()
            for variable, unit in _UNITS.items()
        }
        entries = self._actor.visible(self._live.store)
        for entry in entries:
            bulletin = self._live.bulletins.standing(entry)
            status, climate = bulletin.status(), bulletin.climate
            for state in STATES:
                states.add_metric([entry.name, state], state == status.state)
            stale.add_metric([entry.name], not status.is_current)
            if climate:
                age.add_metric([entry.name], (bulletin.now - climate.data_end).total_seconds())
            if not (climate and status.is_current):
                continue
            for name in climate.not_judged:
                unjudged.add_metric([entry.name, name], 1)
            lasting = {fault.kind for fault in bulletin.faults}
            for kind in sorted({*climate.faults.watched, *lasting}):
                faults.add_metric([entry.name, kind], kind in lasting)
            for risk in climate.risks:
                risks.add_metric([entry.name, risk.name], risk.probability)
            for variable, score in climate.scores.items():
                coverage.add_metric([entry.name, variable], score.coverage)
                for figure in _ERRORS:
                    errors[figure, variable].add_metric([entry.name, variable], getattr(score, figure))
        yield states
        yield GaugeMetricFamily("hortcast_sites", "Sites in the store.", len(entries))
        yield from (age, stale, unjudged, risks, faults, coverage, *errors.values())
