"""What an answer would give. Nothing is stored."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import pandas as pd

from hortcast.glossary import QUANTITIES
from hortcast.messages import API, Message
from hortcast.service.store.loading import load
from hortcast.service.store.placement import Post
from hortcast.service.work import importing
from hortcast.service.work.bulletins import RECORD_DAYS
from hortcast.service.work.live import Live
from hortcast.site import Site
from hortcast.storage.files import jsonable


class Figure(NamedTuple):
    """A quantity's values, in its glossary unit: those of each hour, or else of each day or date of picking."""

    quantity: str
    per: Literal["hour", "day", "pick"]
    number: int
    low: float
    mean: float
    high: float


@dataclass(frozen=True)
class Preview:
    """A site, or one export, as it would be read."""

    site: Site

    @property
    def figures(self) -> dict[str, Figure]:
        """In the glossary's order."""
        return {name: figure for name in QUANTITIES if (figure := figure_of(self.site, name))}

    @property
    def dates(self) -> tuple[pd.Timestamp, pd.Timestamp] | None:
        """The first and the last local date that has anything."""
        site = self.site
        hours = site.hourly.dropna(how="all").index.tz_convert(site.timezone).tz_localize(None).normalize()
        dates = [*hours[:1], *hours[-1:], *site.daily.dropna(how="all").index, *site.harvests["date"]]
        return (min(dates), max(dates)) if dates else None

    @property
    def questions(self) -> list[Message]:
        """Those that would be open."""
        return [*self.site.log.problems, *self.site.log.questions]

    def to_dict(self) -> dict[str, Any]:
        """In the types that JSON has."""
        first, last = (f"{date:%Y-%m-%d}" for date in self.dates) if self.dates else (None, None)
        quantities = {
            name: {"unit": QUANTITIES[name].unit, "per": it.per, "count": it.number}
            | {"low": it.low, "mean": it.mean, "high": it.high}
            for name, it in self.figures.items()
        }
        questions = list(map(API.words, self.questions))
        return jsonable({"from": first, "to": last, "quantities": quantities, "questions": questions})


def of_settings(live: Live, name: str, changes: dict[str, Any]) -> Preview:
    """A site under some changes to its settings, as far back as any forecast reads."""
    draft = live.draft(name, changes)
    return Preview(
        load(draft.readings, draft.config, draft.timezone, RECORD_DAYS, draft.now, for_climate=False)
    )


def of_post(live: Live, name: str, post: Post, answers: dict[str, Any], create: bool) -> Preview:
    """An export by itself. It is refused as it would be in earnest."""
    return Preview(importing.add(live.draft(name, answers, create), post)[1])


def figure_of(site: Site, quantity: str) -> Figure | None:
    """None if the site has no value of it."""
    per, values = values_of(site, quantity)
    if values.empty:
        return None
    return Figure(quantity, per, len(values), float(values.min()), float(values.mean()), float(values.max()))


def values_of(site: Site, quantity: str) -> tuple[Literal["hour", "day", "pick"], pd.Series]:
    """Its known values, and what each is of. Amounts go by the day, unless there is no whole one."""
    if quantity == "harvest":
        return "pick", site.harvests.groupby("date")["harvest"].sum(min_count=1).dropna()
    hours, days = (
        table.get(quantity, pd.Series(dtype=float)).dropna() for table in (site.hourly, site.daily)
    )
    is_by_day = hours.empty or (QUANTITIES[quantity].role == "resource" and len(days))
    return ("day", days) if is_by_day else ("hour", hours)
