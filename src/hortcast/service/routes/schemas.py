"""The bodies of requests and answers, from which OpenAPI describes them. JSON is always in °C and m²."""

from typing import Annotated, Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field, RootModel

from hortcast.evaluation.status import State
from hortcast.periods import DAY_HOURS
from hortcast.steering.scenarios import MOST_HOURS, Scenario

_MOST_SCENARIOS = 100
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
Row = dict[str, float | str | None]
Rows = Annotated[list[Row], Field(min_length=1, max_length=4 * MOST_HOURS)]
GivenPrices = Annotated[dict[str, float], Field(max_length=4 * MOST_HOURS)] | None
Changes = RootModel[dict[str, Any]]


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class WhatIfQuestion(Body):
    """Scenarios by name: each a change in words, or rows with a `time` and settings. Prices are for a kWh, by time."""

    scenarios: Annotated[dict[str, str | Rows], Field(min_length=1, max_length=_MOST_SCENARIOS)]
    hours: int | None = None
    prices: GivenPrices = None

    def plans(self) -> dict[str, Scenario]:
        """The scenarios as ``what_if`` takes them."""
        return {name: it if isinstance(it, str) else pd.DataFrame(it) for name, it in self.scenarios.items()}


class AdviceQuestion(Body):
    """Advice for 24 or 48 `hours`. Prices are for a kWh, by time; by default, those that the site keeps."""

    hours: int = DAY_HOURS
    prices: GivenPrices = None


class Status(Body):
    """Whether a forecast can be relied on, with the gravest reason first."""

    state: State
    reasons: list[str]


class Refusal(Body):
    """The cause in words, and as `codes` that a program can go by. A forecast that cannot be made has a `status`."""

    detail: str | list[dict[str, Any]]
    codes: list[str] = []
    status: Status | None = None


class OfSite(Body):
    site: str


class OfImport(OfSite):
    number: int = Field(alias="import", description="The id by which it can be undone.")


class Receipt(OfImport):
    """How many `readings` a post held, and what each of its `columns` was taken for."""

    readings: int
    new: int
    corrected: int
    columns: dict[str, str | None]
    questions: list[str]


class Figure(Body):
    """A quantity's values: one `per` hour, day or date of picking, and `count` of them."""

    unit: str
    per: Literal["hour", "day", "pick"]
    count: int
    low: float
    mean: float
    high: float


class Preview(OfSite):
    """What an export, or a site under other settings, would give: its local dates, values and open `questions`."""

    start: str | None = Field(alias="from")
    end: str | None = Field(alias="to")
    quantities: dict[str, Figure]
    questions: list[str]


class Removed(OfImport):
    removed: int


class Import(Body):
    """A `post`, a `removal` of the readings `from` one time `to` another, or what an `earlier_release` stored."""

    id: int
    kind: Literal["post", "removal", "earlier_release"]
    received_at: Time
    filename: str | None
    start: Time = Field(alias="from")
    end: Time = Field(alias="to")
    new: int
    corrected: int
    removed: int
    columns: dict[str, str | None]


class About(OfSite):
    """`settings` has the keys of the site file, and is null if they are damaged."""

    status: Status
    timezone: str | None
    settings: dict[str, Any] | None
    readings: int
    refit: Row | None


class Progress(OfSite):
    done: bool
    step: str


class Chance(Body):
    name: str
    probability: float
    onset: Time | None
    under_way: bool
    statement: str


class WorstSpot(Chance):
    in_doubt: bool
    not_judged: list[str]


class Risk(Chance):
    """`last_week` is the share of the last seven days on which the limit was broken."""

    label: str
    last_week: float | None
    limit: dict[str, Any]
    worst_spot: WorstSpot | None = None


class Score(Body):
    """Of the recent `forecasts` that were checked. Some may have been `replayed`, and given the `measured_weather`."""

    steps: int
    mae: float | None
    mae_naive: float | None
    coverage_90: float
    forecasts: int | None = None
    replayed: int | None = None
    measured_weather: bool | None = None


class Quantiles(Body):
    time: Time
    variable: str
    q05: float
    q25: float
    q50: float
    q75: float
    q95: float


class Dated(OfSite):
    status: Status
    version: int
    stale: bool
    data_age_hours: float
    data_ends: Time
    origin: Time
    issued_at: Time | None = None
    notes: list[str]


class Risks(Dated):
    """Likeliest first. Those that are `not_judged` lack a working sensor."""

    risks: list[Risk]
    not_judged: list[str]


class Forecast(Dated):
    """The climate in other steps or by sensor has `step_minutes`, and neither scores nor risks."""

    target: str
    timezone: str
    model: str
    had_weather: bool
    plan: list[str] = []
    step_minutes: int | None = None
    stretch: dict[str, float] = {}
    score: dict[str, Score | None] = {}
    risks: list[Risk] = []
    not_judged: list[str] = []
    units: dict[str, str]
    forecast: list[Quantiles]


class Plans(OfSite):
    """Rows of a `time` and settings."""

    plan: list[Row] | None
    usual: list[Row]


class Price(Body):
    time: Time
    price: float


class Prices(OfSite):
    prices: list[Price]
    credit: str | None = None


class Range(Body):
    q05: float
    q50: float
    q95: float


class Effect(Range):
    scenario: str
    quantity: str
    unit: str


class Effects(OfSite):
    """`as_usual` has each quantity without any change, and `not_judged` why any other cannot be told."""

    status: Status
    origin: Time
    hours: int
    effects: list[Effect]
    as_usual: dict[str, float | None]
    not_judged: dict[str, str]
    notes: list[str]


class WhatIf(Effects):
    cautions: dict[str, list[str]]


class Saving(Body):
    low: float
    middle: float
    high: float
    money: str


class Period(Body):
    """`usual` has a value for each hour. `change` is null where it varies, as `level` may be in older advice."""

    setting: str
    start: Time
    end: Time
    level: float | None
    change: float | None
    usual: list[float]


class Step(Body):
    action: str
    reason: str
    text: str
    saving: Saving | None
    periods: list[Period]
    protects: bool


class Threat(Body):
    """A likely risk on the first or second `day`: its chance as usual, and `with_plan`."""

    name: str
    label: str
    day: int
    probability: float
    with_plan: float
    statement: str
    outcome: str | None
    by_hand: str | None
    text: str


class StandingChange(Body):
    """`saving` is for a week, by a replay of the last `days`."""

    action: str
    saving: Saving
    days: int
    text: str


class Savings(OfSite):
    """A `total` for each kind of money, over the `hours` in which advice was followed `since` the first of them."""

    total: list[Saving]
    hours: int
    since: Time | None


class Prediction(Range):
    """The first day's mean of the climate, or one `date`'s energy."""

    quantity: str
    date: str | None
    unit: str | None = None
    measured: float | None = None


Verdict = Literal["followed", "partly followed", "not followed", "not known", "nothing to follow"]


class Followed(Body):
    """In all, and for each of the `settings`. Until it `is_over`, that is so far."""

    verdict: Verdict
    settings: dict[str, Verdict]
    is_over: bool
    share: float | None
    hours_checked: int


class Advice(Effects):
    """Without `is_given` the data is blind or stale, or the house seems cleared, and nothing is put on record."""

    id: int | None
    version: int
    issued_at: Time
    is_given: bool
    headline: str
    saving: Saving | None
    steps: list[Step]
    threats: list[Threat]
    standing: list[StandingChange]
    curve: list[Row] | None
    plan: list[Row]
    usual: list[Row]
    predicted: list[Prediction]
    followed: Followed | None = None


class Comparison(Body):
    """`houses` has the figures that `units` names, and `recorded` the days that each rests on."""

    start: str = Field(alias="from")
    end: str = Field(alias="to")
    reference: str | None
    units: dict[str, str]
    houses: list[Row]
    recorded: list[dict[str, int | str]]
    settings: list[Row]
    notes: list[str]
