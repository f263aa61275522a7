"""A house's open questions, put one at a time: the gravest first, and once for sibling columns."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.messages import Message, Setting
from hortcast.messages.remedies import Remedy
from hortcast.service.pages.fields import is_of_a_column, is_one_of_several, said_in
from hortcast.service.pages.scopes import for_its_file, stem_of
from hortcast.service.store.database import Entry
from hortcast.service.store.draft import parse
from hortcast.service.work.live import Live

_MOST_REREAD = 5  # kinds of export, which are read anew for their questions whenever the page is shown
_ASKED_WHOLE = {"quantities.probes_differ"}  # where what one column is depends on the other


def open_questions(live: Live, entry: Entry) -> list[Message]:
    """Those of the whole record, of the weeks that the climate goes by, and of the files as they were read."""
    asked: list[Message] = []
    try:
        for target in ("heat", "climate"):
            log = live.bulletins.site(entry, target).log
            asked += [*log.problems, *log.questions]
    except InputError as reason:
        asked.insert(0, reason.message)
    singles = [one for message in [*asked, *_of_files(live, entry)] for one in one_at_a_time(message)]
    by_subject: dict[object, Message] = {}
    for each in sorted(singles, key=_lightness):
        # Of the doubts that one answer settles, the gravest is put.
        keys = frozenset(it.key if isinstance(it, Setting) else it for it in remedies_of(each))
        if not _is_answered(each, entry.config):
            by_subject.setdefault(keys or (*each.codes, each.values.get("place")), each)
    return list(by_subject.values())


def one_at_a_time(message: Message) -> list[Message]:
    """The questions in a message, so that one answer settles each."""
    parts = message.values["parts"] if message.code in ("common.sentences", "quality.lines") else ()
    if parts and all(part.code == "quality.question" for part in parts):
        return [each for part in parts for each in one_at_a_time(part)]
    if message.code != "quality.question" or _ASKED_WHOLE.intersection(message.codes):
        return [message]
    settings = [each for each in message.remedies if isinstance(each, Setting)]
    if len(settings) < len(message.remedies) or is_one_of_several(settings):
        return [message]
    by_file = all(each.key[0] == "files" for each in settings)
    if not (by_file or all(map(is_of_a_column, settings))):
        return [message]
    groups = _siblings(settings)
    return [_narrowed(message, group) for group in groups] if len(groups) > 1 else [message]


def remedies_of(message: Message) -> list[Remedy]:
    """Its remedies, with those on how a file is written confined to that file and its like."""
    return [
        replace(each, key=for_its_file(each.key, message)) if isinstance(each, Setting) else each
        for each in message.remedies
    ]


def _of_files(live: Live, entry: Entry) -> Iterator[Message]:
    """What is asked while a file is read, which the stored readings no longer show."""
    with suppress(InputError):  # the list of imports tells of damage
        draft = live.draft(entry.name)
        config = draft.config.model_copy(update={"timezone": draft.timezone})
        for made in draft.imports.asking(_MOST_REREAD):
            with suppress(InputError), draft.post_of(made) as post:
                yield from parse(post, config).reader.log.questions


def _siblings(settings: Sequence[Setting]) -> list[list[Setting]]:
    """Columns that the reader would give one answer, or one but for a guessed unit if they are named alike."""
    groups: list[list[Setting]] = []
    for setting in settings:
        group = next((group for group in groups if _are_siblings(group[0], setting)), None)
        if group is None:
            groups.append(group := [])
        group.append(setting)
    return groups


def _are_siblings(one: Setting, other: Setting) -> bool:
    if not (is_of_a_column(one) and is_of_a_column(other)) or one.assumed != other.assumed:
        return False
    first, second = said_in(one.example), said_in(other.example)
    is_named_alike = stem_of(one.key[-1]) == stem_of(other.key[-1])
    return first == second or (is_named_alike and first | {"unit": ""} == second | {"unit": ""})


def _narrowed(question: Message, settings: Sequence[Setting]) -> Message:
    """The question about only some of its columns or files."""
    doubt, place = question.values["doubt"], question.values["place"]
    if place:
        names = {part for each in settings for part in each.key}
        files, columns = place.values["files"], place.values["columns"]
        place = Message(
            "quality.place",
            files=[file for file in files if file.name in names] or files,
            columns=[column for column in columns if column in names],
        )
    own = Message(doubt.code, *settings, **doubt.values)
    return Message("quality.question", targets=question.values["targets"], place=place, doubt=own)


def _is_answered(question: Message, config: SiteConfig) -> bool:
    """Whether the settings say all that it asks. One that holds a forecast back is never passed over."""
    if question.code != "quality.question" or question.values["targets"] or not question.remedies:
        return False
    given = config.model_dump(exclude_unset=True)
    return all(isinstance(each, Setting) and _says(given, each) for each in remedies_of(question))


def _says(table: Any, setting: Setting) -> bool:
    for part in setting.key:
        if (table := table.get(part)) is None:
            return False
    return not is_of_a_column(setting) or said_in(setting.example).keys() <= table.keys()


def _lightness(message: Message) -> tuple[bool, bool]:
    targets = message.values["targets"] if message.code == "quality.question" else ["climate"]
    return "climate" not in targets, not targets
