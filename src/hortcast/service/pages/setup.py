"""How a house's exports were understood, the reader's questions, and the house's settings."""

from contextlib import suppress
from dataclasses import replace

from starlette.requests import Request

from hortcast.errors import Damaged, InputError
from hortcast.ingest.series.batches import Column
from hortcast.messages import Message
from hortcast.report.figures import notes_section
from hortcast.report.page import Link, Note, Part, Section
from hortcast.service.access import actor_of
from hortcast.service.pages.answers import answers_section
from hortcast.service.pages.columns import columns_part
from hortcast.service.pages.fields import fields_for
from hortcast.service.pages.frame import page, reader_of
from hortcast.service.pages.imports import imports_section
from hortcast.service.pages.questions import open_questions, remedies_of
from hortcast.service.pages.scopes import Key, column_keys, files_in
from hortcast.service.pages.settings import groups_of
from hortcast.service.store.database import Entry
from hortcast.service.work.live import Live


def setup(request: Request, live: Live, name: str, before: int | None, question: int = 1) -> str:
    """One question first, since forecasts may wait for it. Imports are listed from ``before`` one."""
    entry, actor = live.store.entry(name), actor_of(request)
    if not actor.may("change", name):
        return page(
            request, name, "", _to_view(request, live, entry), entry.timezone, house=name, tab="setup"
        )
    sections = [questions_section(request, live, entry, open_questions(live, entry), question)]
    if entry.settings:
        form = Part("settings.html", {"groups": groups_of(entry, reader_of(request))})
        sections += [Section(Message("page.the_house"), [form]), answers_section(live, entry)]
    sections.append(_columns_section(live, entry, is_fixed=False))
    sections.append(Section(Message("page.add_exports"), [Part("drop.html", {"house": name})]))
    with suppress(Damaged):  # which the questions tell of
        sections.append(imports_section(live.store, entry, live.readings(name), before))
    may_remove = actor.may("administer")
    title = Message("page.remove_house" if may_remove else "page.remove_readings")
    sections.append(Section(title, [Part("remove.html", {"house": name, "may_remove": may_remove})]))
    return page(request, name, "", sections, entry.timezone, house=name, tab="setup")


def questions_section(
    request: Request, live: Live, entry: Entry, asked: list[Message], number: int
) -> Section | None:
    """One of some questions, with its controls and a way on to the next."""
    if not asked or not actor_of(request).may("change", entry.name):
        return None
    number = number if number <= len(asked) else 1
    message, stored = asked[number - 1], list[Column]()
    with suppress(Damaged):
        stored = list(live.readings(entry.name).columns.values())
    exports = {file.name for file in files_in(message)} or {column.place for column in stored}

    def scope(key: Key) -> list[Key]:
        if key[0] == "columns":
            return column_keys(key[1], exports, stored, entry.config)
        return [("area_ft2",) if key == ("area_m2",) and reader_of(request).feet else key]

    values = {
        "message": message,
        "fields": fields_for(message, remedies_of(message), scope),
        "following": request.url.include_query_params(question=number % len(asked) + 1).query,
        "count": len(asked),
    }
    title = Message("answers.question", number=number, count=len(asked))
    return Section(title, [Part("question.html", values)], state="stale")


def _to_view(request: Request, live: Live, entry: Entry) -> list[Section | None]:
    """What a viewer gets: the same facts, and no control that would change them."""
    asked, settings = open_questions(live, entry), None
    if entry.settings:
        form = Part("settings.html", {"groups": groups_of(entry, reader_of(request)), "is_fixed": True})
        settings = Section(Message("page.the_house"), [Message("people.view_only"), form])
    return [
        Section(Message("page.open_questions"), [Note(Message("page.questions_wait", count=len(asked)))])
        if asked
        else None,
        settings,
        _columns_section(live, entry, is_fixed=True),
        Section(Message("page.downloads"), [Link(Message("imports.download"), "readings")]),
    ]


def _columns_section(live: Live, entry: Entry, is_fixed: bool) -> Section | None:
    try:
        site = live.bulletins.site(entry, "heat")
        cards = columns_part(live, entry, site)
    except InputError:  # which the questions tell of
        return None
    notes = notes_section(site.log.notes, "page.done_to_readings")
    return Section(
        Message("page.columns"), [replace(cards, values={**cards.values, "is_fixed": is_fixed}), notes]
    )
