"""The data behind a report: what was read, mapped, converted, flagged and ignored."""

from typing import Any

import pandas as pd

from hortcast.glossary import QUANTITIES, label, unit
from hortcast.messages import File, Message, Reader
from hortcast.messages.values import plain
from hortcast.quality.log import RowCount
from hortcast.quality.records import flag_notes, record_flags
from hortcast.report.page import Block, Bullets, Note, Section, Table
from hortcast.site import Site
from hortcast.storage.files import jsonable

_STEP_UNITS = {"d": 86400, "h": 3600, "min": 60, "s": 1}


def questions_section(site: Site) -> Section | None:
    """The open questions that withhold no target, for the top of a report."""
    others = [question.message for question in site.log.open_questions.values() if not question.targets]
    notes = list(map(Note, [*site.log.problems, *others]))
    return Section(Message("account.please_check"), notes) if notes else None


def quality_section(site: Site, reader: Reader) -> Section:
    """The report's section on the data."""
    tables = quality_tables(site, reader)
    flags = Table(tables.pop("flags"), Message("account.flags_caption")) if "flags" in tables else None
    blocks: list[Block] = [describe(site), flags, Bullets(quality_notes(site))]
    for name, frame in tables.items():
        table = Table(frame, Message("account.coverage_caption") if name == "coverage" else "")
        blocks.append(Section(f"{reader(f'account.table_{name}')} ({len(frame)})", [table], folded=True))
    return Section(Message("account.title"), blocks)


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


def describe(site: Site) -> Message:
    """What the site holds, in a sentence."""
    parts = []
    if len(site.hourly):
        first, last = site.hourly.index[[0, -1]].tz_convert(site.timezone)
        parts.append(
            Message("account.hours", count=len(site.hourly), first=first, last=last, zone=site.timezone)
        )
    if len(site.daily):
        parts.append(Message("time.days", count=len(site.daily)))
    if len(site.harvests):
        parts.append(Message("account.picks", count=len(site.harvests)))
    return Message("account.holds", parts=parts) if parts else Message("account.holds_nothing")


def quality_notes(site: Site) -> list[Message]:
    """The decisions that were taken in reading, and the daily records that will not be learnt from."""
    return site.log.notes + flag_notes(record_flags(site.daily, site.harvests))


def quality_tables(site: Site, reader: Reader) -> dict[str, pd.DataFrame]:
    """The tables that have any rows, by their names in the catalogue, which has their headings too."""
    log, columns = site.log, site.log.columns_once()
    mapped, kept, ignored = (
        [
            (entry, Message("account.file_and_others", file=File(files[0]), more=len(files) - 1))
            for entry, files in columns
            if entry.status == status
        ]
        for status in ("mapped", "kept", "ignored")
    )
    tables: dict[str, list[tuple]] = {
        "files": [
            (
                File(each.file),
                each.rows,
                f"{each.first:%Y-%m-%d %H:%M}",
                f"{each.last:%Y-%m-%d %H:%M}",
                _step(each.step_seconds),
                each.clock,
            )
            for each in log.files
        ],
        "files_left_out": [(File(file), why) for file, why in log.passed_over.items()],
        "columns_used": [
            (
                each.column,
                each.fate,
                reader("account.quantity", name=each.name),
                each.unit,
                each.detail,
                files,
            )
            for each, files in mapped
        ],
        "columns_kept": [(each.column, each.detail, files) for each, files in kept],
        "columns_left_out": [(each.column, each.detail, files) for each, files in ignored],
        "rows": [
            (File(entry.file), count.count, count.fate, count.reason)
            for entry in log.files
            if (counts := entry.row_counts()) != [RowCount("used", "", entry.rows)]
            for count in counts
        ],
        "flags": [
            (
                reader("account.flagged", name=flag.name),
                flag.cause,
                flag.count,
                f"{flag.date:%Y-%m-%d}" if flag.date else "",
            )
            for flag in log.flags
        ],
        "coverage": [
            (
                label(name),
                reader.unit(unit(name)),
                row["step"],
                row["measured"],
                row["missing"],
                *(
                    reader("common.off")
                    if reader.is_off(row[figure], name)
                    else reader.convert(row[figure], unit(name))
                    for figure in ("min", "mean", "max")
                ),
            )
            for name, row in _coverage(site).items()
        ],
    }
    return {
        name: pd.DataFrame(
            [
                [reader.phrase(cell) if isinstance(cell, Message | File) else cell for cell in row]
                for row in rows
            ],
            columns=reader(f"account.headings_{name}").split(" | "),
        )
        for name, rows in tables.items()
        if rows
    }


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


def _step(seconds: float | None) -> str:
    if seconds is None:
        return ""
    name = next((name for name, size in _STEP_UNITS.items() if seconds >= size), "s")
    return f"{plain(seconds / _STEP_UNITS[name], 3)} {name}"
