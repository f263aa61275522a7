"""A site file for the user to edit, which spells out how the exports were read."""

import re
from collections import Counter
from typing import Any

import tomli_w

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.columns.table import Heading, column_setting
from hortcast.messages import Message, Setting
from hortcast.messages.remedies import as_toml
from hortcast.site import Site

_SUGGESTIONS = {
    "name": "North house",
    "crop": "tomato",
    "area_m2": 5000,
    "plants_per_m2": 2.5,
    "date_order": "dmy",
    "location": {"latitude": 52.03, "longitude": 4.53},
}
_UNMAPPED = {"kept": "keep", "ignored": "ignore"}


def draft_site_file(site: Site) -> str:
    """The site's settings as TOML. Used as it is, it reads the same exports into the same site.

    It has dotted keys and no [tables], so that a line from a message can be added anywhere.
    """
    lines = [site_file_of(site.config.model_copy(update={"timezone": site.timezone})).rstrip()]
    settings = site.config.model_dump(exclude_defaults=True)
    suggestions = [
        Message("site_file_draft.suggestion", line=Setting((name,), example).line, key=name)
        for name, example in _SUGGESTIONS.items()
        if name not in settings
    ]
    lines += ["", *(f"# {each}" for each in [Message("site_file_draft.suggestions"), *suggestions])]
    return "\n".join([*lines, "", f"# {Message('site_file_draft.columns')}", *_column_lines(site), ""])


def site_file_of(config: SiteConfig) -> str:
    """Settings as TOML, with dotted keys."""
    given = config.model_dump(mode="json", exclude_defaults=True, exclude_none=True)
    return "".join(
        f"{line}\n" for name, value in ({"version": 1} | given).items() for line in _assignments(name, value)
    )


def _assignments(path: str, value: Any) -> list[str]:
    if isinstance(value, dict):
        keys = {name: name if re.fullmatch(r"[a-z0-9_]+", name) else as_toml(name) for name in value}
        lines = [
            line for name, inner in value.items() for line in _assignments(f"{path}.{keys[name]}", inner)
        ]
        return lines or [f"{path} = {{}}"]
    return [path + tomli_w.dumps({"x": value}).strip().removeprefix("x")]


def _column_lines(site: Site) -> list[str]:
    log = site.log
    columns = [
        entry for entry in log.columns if entry.status != "mapped" or entry.name in (*QUANTITIES, "rejects")
    ]
    entries = {it.column: it for it in columns if not setting_of(Heading(it.column), site.config.columns)}
    fates = Counter(entry.column for entry, _ in log.columns_once())
    doubted = _names_in(log.questions + log.problems)
    lines = []
    for entry in sorted(entries.values(), key=lambda entry: entry.status != "mapped"):
        mapped = entry.status == "mapped"
        # Where columns share a name or a quantity, a line would override the rules that chose among them.
        rivals = {
            it.column for it in columns if entry.name in (it.name, meaning_of(Heading(it.column)).quantity)
        }
        sole = mapped and fates[entry.column] == 1 and not entry.merged and len(rivals) == 1
        settled = sole and entry.column not in doubted and not site.config.files
        quantity = _UNMAPPED.get(entry.status, entry.name)
        line = column_setting(entry.column, quantity, entry.unit if mapped and entry.unit else None).line
        lines.append(line if settled else f"# {line}")
    return lines


def _names_in(value: Any) -> set[str]:
    """The plain texts among messages' values and the keys of their settings, such as the columns that they speak of."""
    match value:
        case Message():
            keys = [remedy.key for remedy in value.remedies if isinstance(remedy, Setting)]
            return _names_in([*value.values.values(), *keys])
        case list() | tuple():
            return set().union(*map(_names_in, value))
    return {value} if isinstance(value, str) else set()
