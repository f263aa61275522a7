"""One house's page: its bulletin, and what can be done from there."""

from contextlib import suppress
from dataclasses import replace

from starlette.requests import Request

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.pipeline.bulletin import Issued
from hortcast.report.bulletin import bulletin_sections
from hortcast.report.figures import notes_section
from hortcast.report.page import Block, Note, Part, Section
from hortcast.service.access import actor_of
from hortcast.service.pages.frame import page, reader_of
from hortcast.service.pages.week import mark_controls
from hortcast.service.store.database import Entry
from hortcast.service.work.showcase import is_simulated
from hortcast.service.work.steering import Steering
from hortcast.steering.prices import on_dear_lamps
from hortcast.weather.open_meteo import Place


def forecasts(request: Request, steering: Steering, name: str) -> str:
    """The status, tonight, the risks, the charts and the downloads."""
    entry, reader = steering.store.entry(name), reader_of(request)
    actor, bulletin = actor_of(request), steering.live.bulletins.whole(name)
    sections = bulletin_sections(bulletin, reader, lambda fault: mark_controls(request, name, fault))
    climate = bulletin.climate

    def extend(section: str, *blocks: Block) -> None:
        sections[section] = replace(sections[section], blocks=[*sections[section].blocks, *blocks])

    if is_simulated(entry) and not bulletin.status().is_current:
        extend("status", Part("demo.html", {"again": True}) if actor.may("administer") else None)
    elif any(status.needs_attention for status in bulletin.statuses.values()):
        rights = {"may_connect": actor.may("administer"), "may_change": actor.may("change", name)}
        extend("status", Part("mend.html", rights))
    is_placed = is_simulated(entry) or (entry.settings and Place.of(entry.settings.location))
    if climate and actor.may("change", name) and not (climate.forecast.weather or is_placed):
        extend("tonight", Part("find-place.html", {}))
    if climate:
        extend("climate", notes_section(climate.site.log.notes, "page.done_to_readings"))
    if climate and not (bulletin.status().needs_attention or bulletin.faults):
        extend("tonight", _on_lamps(steering, entry, climate), Part("ask.html", {}))
    if actor.may("change", name) and not is_simulated(entry):
        sections["drop"] = Section(Message("page.add_newer"), [Part("drop.html", {"house": name})])
    if targets := [target for target, status in bulletin.statuses.items() if status.state != "failed"]:
        values = {"targets": targets, "has_report": request.app.state.reports.is_there(entry, reader)}
        sections["downloads"] = Section(Message("page.downloads"), [Part("downloads.html", values)])
    subtitle = Message("report.local_times", timezone=entry.timezone) if entry.timezone else ""
    return page(
        request, name, subtitle, list(sections.values()), entry.timezone, house=name, tab="page", renews=True
    )


def _on_lamps(steering: Steering, entry: Entry, climate: Issued) -> Note | None:
    """A pointer to advice."""
    with suppress(InputError):  # the page of plans says what is wrong with the prices
        if "lamps" in climate.settings:
            remark = on_dear_lamps(
                climate.site, climate.settings["lamps"], steering.prices_of(entry, climate.site)
            )
            return Note(remark) if remark else None
    return None
