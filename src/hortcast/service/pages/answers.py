"""The answers that have been given about a house's exports. Each can be changed, or taken back."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hortcast.errors import Damaged
from hortcast.messages import Message, Setting
from hortcast.report.page import Part, Section
from hortcast.service.pages.fields import Field, column_fields, field_for, for_siblings, patch_of
from hortcast.service.pages.scopes import OF_THE_FORMAT, Key
from hortcast.service.store.database import Entry
from hortcast.service.store.draft import UPLOADS
from hortcast.service.store.imports import Imports
from hortcast.service.work.live import Live

_OF_THE_HOUSE = (*OF_THE_FORMAT, "plot_m2", "plants_per_m2")  # the other keys are in the form of settings
_UNFOLDED = 5


@dataclass(frozen=True)
class _Answer:
    """What was said, the ``fields`` that change it, and the patch that takes it back."""

    words: Message
    fields: list[Field]
    undo: dict[str, Any]
    is_idle: bool


def answers_section(live: Live, entry: Entry) -> Section | None:
    """Columns with the same answer share a line."""
    given, idle = entry.config.model_dump(mode="json", exclude_unset=True), set[str]()
    with suppress(Damaged):
        idle = set(entry.config.files) - set(_patterns_in_use(live, entry))
    answers = list(
        _in_table({key: given[key] for key in (*_OF_THE_HOUSE, "columns") if key in given}, (), False)
    )
    for pattern, table in given.get("files", {}).items():
        answers += _in_table(table, ("files", pattern), pattern in idle)
    part = Part("answers.html", {"answers": answers[:_UNFOLDED], "others": answers[_UNFOLDED:]})
    return Section(Message("answers.given"), [part]) if answers else None


def _in_table(table: dict[str, Any], outer: Key, is_idle: bool) -> Iterator[_Answer]:
    alike: dict[tuple[tuple[str, Any], ...], list[Key]] = {}
    for name, said in table.get("columns", {}).items():
        alike.setdefault(tuple(sorted(said.items())), []).append((*outer, "columns", name))
    for items, keys in alike.items():
        fields = for_siblings(column_fields(keys[0], said := dict(items)), keys)
        words = Message(
            "answers.of_columns",
            columns=[key[-1] for key in keys],
            file=outer[1] if outer else None,
            said=[_chosen(it) for it in fields if it.value is not None]
            + [*filter(None, [said.get("cultivar")])],
        )
        yield _Answer(words, fields, patch_of(dict.fromkeys(keys)), is_idle)
    for name, value in table.items():
        if name != "columns" and value is not None:
            field = replace(field_for(Setting(key := (*outer, name), value, value)), value=value)
            is_a_list = isinstance(value, list)
            words = Message("answers.of_key", label=field.label, said=value if is_a_list else _chosen(field))
            yield _Answer(words, [] if is_a_list else [field], patch_of({key: None}), is_idle)


def _chosen(field: Field) -> Any:
    return next((words for value, words in field.options if value == field.value), field.value)


def _patterns_in_use(live: Live, entry: Entry) -> Iterator[str]:
    """Those that fit an import. With any other, the site file would be refused beside the same files."""
    if not (config := entry.config).files:
        return
    for column in live.readings(entry.name).columns.values():
        yield from config.patterns_for(column.path, column.sheet)
    for made in Imports(live.store, entry.id).of_each_kind():
        for sheet in made.layout.sheets if made.layout else ():
            yield from config.patterns_for(Path(UPLOADS, made.filename, sheet.place), sheet.name)
