"""The data behind a report: what was read, mapped, converted, flagged and ignored."""

import re
from typing import Any

import pandas as pd

from hortcast.glossary import QUANTITIES, label, unit
from hortcast.quality.log import RowCount
from hortcast.quality.records import flag_notes, record_flags
from hortcast.report.page import Block, Bullets, Note, Section, Table
from hortcast.site import Site
from hortcast.storage.files import jsonable

_CAPTIONS = {
    "Coverage": "Gaps stay gaps: the models know which hours are missing, and those are never scored.",
    "Dropped or changed": "Readings that were dropped or changed. The files themselves are untouched.",
}


def questions_sections(site: Site) -> list[Section]:
    """The open questions that withhold no target, for the top of a report; no section if there are none."""
    others = [str(doubt) for doubt in site.log.open_questions.values() if not doubt.targets]
    notes: list[Block] = [Note(without_folders(text, site)) for text in site.log.problems + others]
    return [Section("Please check", notes)] if notes else []


def quality_section(site: Site) -> Section:
    """The report's section on the data. Paths are cut to file names, since a report may be passed on."""
    blocks: list[Block] = [describe(site)]
    tables = {
        title: frame.map(lambda cell: without_folders(cell, site))
        for title, frame in quality_tables(site).items()
    }
    if "Dropped or changed" in tables:
        blocks.append(Table(tables.pop("Dropped or changed"), _CAPTIONS["Dropped or changed"]))
    if notes := [without_folders(text, site) for text in quality_notes(site)]:
        blocks.append(Bullets(notes))
    blocks += [
        Section(f"{title} ({len(frame)})", [Table(frame, _CAPTIONS.get(title, ""))], folded=True)
        for title, frame in tables.items()
    ]
    return Section("Data quality", blocks)


def quality_summary(site: Site) -> dict[str, Any]:
    """The same in the types that JSON has."""
    hours = site.hourly.index
    return jsonable(
        {
            "version": 1,
            "timezone": site.timezone,
            "first_hour": hours[0] if len(hours) else None,
            "last_hour": hours[-1] if len(hours) else None,
            "hours": len(hours),
            "days": len(site.daily),
            "picks": len(site.harvests),
            "cultivars": sorted(site.harvests["cultivar"].unique()),
            "coverage": _coverage(site),
            **site.log.to_dict(),
            "notes": quality_notes(site),
        }
    )


def describe(site: Site) -> str:
    """What the site holds, in a sentence."""
    parts = []
    if len(site.hourly):
        first, last = site.hourly.index[[0, -1]].tz_convert(site.timezone)
        parts.append(
            f"{_count(len(site.hourly), 'hour')} from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} ({site.timezone})"
        )
    if len(site.daily):
        parts.append(_count(len(site.daily), "day"))
    if len(site.harvests):
        parts.append(_count(len(site.harvests), "pick"))
    return f"The data holds {', '.join(parts)}." if parts else "No usable data was read."


def quality_notes(site: Site) -> list[str]:
    """The decisions that were taken in reading, and the daily records that will not be learnt from."""
    return site.log.notes + flag_notes(record_flags(site.daily, site.harvests))


def quality_tables(site: Site) -> dict[str, pd.DataFrame]:
    """The tables that have any rows, by title."""
    log = site.log
    coverage = [
        (
            label(name),
            unit(name),
            row["step"],
            row["measured"],
            row["missing"],
            row["min"],
            row["mean"],
            row["max"],
        )
        for name, row in _coverage(site).items()
    ]
    files = [
        (
            entry.file,
            entry.rows,
            f"{entry.first:%Y-%m-%d %H:%M}",
            f"{entry.last:%Y-%m-%d %H:%M}",
            _step(entry.step_seconds),
            entry.clock,
        )
        for entry in log.files
    ]
    flags = [
        (
            "Rows" if flag.name == "time" else label(flag.name),
            flag.cause,
            flag.count,
            f"{flag.date:%Y-%m-%d}" if flag.date else "",
        )
        for flag in log.flags
    ]
    columns = [entry for entry, _ in log.columns_once()]
    mapped, kept, ignored = (
        [each for each in columns if each.status == it] for it in ("mapped", "kept", "ignored")
    )
    rows = [
        (entry.file, count.count, count.fate, count.reason)
        for entry in log.files
        if (counts := entry.row_counts()) != [RowCount("used", "", entry.rows)]
        for count in counts
    ]
    tables = {
        "Files read": pd.DataFrame(files, columns=["File", "Rows", "First", "Last", "Step", "Clock"]),
        "Files left out": pd.DataFrame(list(log.passed_over.items()), columns=["File", "Why"]),
        "Columns used or merged": pd.DataFrame(
            [(each.column, each.fate, each.name, each.unit, each.detail, each.file) for each in mapped],
            columns=["Column", "Fate", "As", "Unit", "How", "File"],
        ),
        "Columns kept under their own names": pd.DataFrame(
            [(each.column, each.detail, each.file) for each in kept], columns=["Column", "Why", "File"]
        ),
        "Columns left out": pd.DataFrame(
            [(each.column, each.detail, each.file) for each in ignored], columns=["Column", "Why", "File"]
        ),
        "Rows, in files where not all were used": pd.DataFrame(rows, columns=["File", "Rows", "Fate", "Why"]),
        "Dropped or changed": pd.DataFrame(flags, columns=["What", "Why", "Count", "Date"]),
        "Coverage": pd.DataFrame(
            coverage,
            columns=["Quantity", "Unit", "By", "Measured", "Missing", "Min", "Mean", "Max"],
        ),
    }
    return {title: frame for title, frame in tables.items() if len(frame)}


def _coverage(site: Site) -> dict[str, dict[str, Any]]:
    """For each glossary quantity, how many hours or days were measured."""
    hourly = site.hourly[[name for name in QUANTITIES if name in site.hourly]]
    series = {name: ("hour", hourly[name]) for name in hourly}
    series |= {
        name: ("day", site.daily[name]) for name in QUANTITIES if name in site.daily and name not in hourly
    }
    series |= {"harvest": ("pick", site.harvests["harvest"])} if len(site.harvests) else {}
    return {
        name: {
            "step": step,
            "measured": int(values.count()),
            "missing": int(values.isna().sum()),
            **{figure: round(float(values.agg(figure)), 4) for figure in ("min", "mean", "max")},
        }
        for name, (step, values) in series.items()
    }


def without_folders(text: Any, site: Site) -> Any:
    """Text with the exports' paths cut to their names, since a report may be passed on."""
    if not isinstance(text, str):
        return text
    folders = {
        re.sub(r"[^/\\]*$", "", file)
        for file in [*site.log.passed_over, *(each.file for each in site.log.files)]
    } - {""}
    for folder in sorted(folders, key=len, reverse=True):
        text = text.replace(folder, "")
    return text


def _step(seconds: float | None) -> str:
    if seconds is None:
        return ""
    size, name = next(
        pair for pair in ((86400, "d"), (3600, "h"), (60, "min"), (0, "s")) if seconds >= pair[0]
    )
    return f"{seconds / max(size, 1):.3g} {name}"


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
