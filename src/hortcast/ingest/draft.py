"""A site file for the user to edit, which spells out how the exports were read."""

from collections import Counter

import tomli_w

from hortcast.ingest.table import column_line, quoted
from hortcast.quality.log import ColumnEntry
from hortcast.site import Site

_SUGGESTIONS = {
    "name": 'name = "North house"',
    "crop": 'crop = "tomato"',
    "area_m2": "area_m2 = 5000  # for totals of the whole house",
    "plants_per_m2": "plants_per_m2 = 2.5  # for harvests per plant",
    "date_order": 'date_order = "dmy"  # or "mdy"',
    "location": "location = { latitude = 52.03, longitude = 4.53 }",
}


def draft_site_file(site: Site) -> str:
    """The site's settings as TOML. Used as it is, it reads the same exports into the same site."""
    settings = {"version": 1, "timezone": site.timezone} | site.config.model_dump(
        exclude_defaults=True, exclude_none=True
    )
    columns = settings.pop("columns", {})
    tables = {name: settings.pop(name) for name in list(settings) if isinstance(settings[name], dict)}
    lines = [tomli_w.dumps(settings).rstrip(), "", "# Remove the # from a line to use it."]
    lines += [f"# {line}" for name, line in _SUGGESTIONS.items() if name not in settings | tables]
    lines += [
        "",
        '# A column is a glossary quantity, or "keep" (an input under its own name), or "ignore".',
        "[columns]",
    ]
    for label, column in columns.items():
        fields = ", ".join(tomli_w.dumps({name: value}).strip() for name, value in column.items())
        lines.append(f"{quoted(label)} = {{ {fields} }}")
    entries = {entry.column: entry for entry in site.log.columns if entry.column not in columns}
    labels = Counter(entry.column for entry in site.log.columns)
    quantities = Counter(entry.name for entry in site.log.columns if entry.status == "mapped")
    for entry in sorted(entries.values(), key=lambda entry: entry.status != "mapped"):
        # A column that shares its name or its quantity with another was chosen by rules that a line would override.
        settled = entry.status == "mapped" and labels[entry.column] == quantities[entry.name] == 1
        lines.append(("" if settled else "# ") + _line(entry))
    return "\n".join([*lines, "", tomli_w.dumps(tables)]).rstrip() + "\n"


def _line(entry: ColumnEntry) -> str:
    quantity = {"mapped": entry.name, "kept": "keep", "ignored": "ignore"}[entry.status]
    return column_line(entry.column, quantity, entry.unit if entry.status == "mapped" else "").removeprefix(
        "[columns] "
    )
