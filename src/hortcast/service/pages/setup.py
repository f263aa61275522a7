"""How a house's exports were understood, the reader's questions, and the house's settings."""

from contextlib import suppress

from starlette.requests import Request

from hortcast.errors import Damaged, InputError
from hortcast.ingest.series.batches import Column
from hortcast.messages import Message
from hortcast.report.figures import notes_section
from hortcast.report.page import Part, Section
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
    entry = live.store.entry(name)
    sections = [questions_section(request, live, entry, open_questions(live, entry), question)]
    if entry.settings:
        form = Part("settings.html", {"groups": groups_of(entry, reader_of(request))})
        sections += [Section(Message("page.the_house"), [form]), answers_section(live, entry)]
    with suppress(InputError):  # which the questions tell of
        site = live.bulletins.site(entry, "heat")
        notes = notes_section(site.log.notes, "page.done_to_readings")
        sections.append(Section(Message("page.columns"), [columns_part(live, entry, site), notes]))
    sections.append(Section(Message("page.add_exports"), [Part("drop.html", {"house": name})]))
    with suppress(Damaged):  # likewise
        sections.append(imports_section(live.store, entry, live.readings(name), before))
    sections.append(Section(Message("page.remove_house"), [Part("remove.html", {"house": name})]))
    return page(request, name, "", sections, entry.timezone, house=name, tab="setup")


def questions_section(
    request: Request, live: Live, entry: Entry, asked: list[Message], number: int
) -> Section | None:
    """One of some questions, with its controls and a way on to the next."""
    if not asked:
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
