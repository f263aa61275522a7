"""``hortcast inspect``: what the exports hold, and how they were read."""

import glob
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hortcast.cli.options import Compartment, Config, Paths, Timezone
from hortcast.errors import InputError
from hortcast.messages import Message

if TYPE_CHECKING:
    from hortcast.site import Site


def inspect(
    paths: Paths,
    timezone: Timezone = None,
    config: Config = None,
    compartment: Compartment = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    hourly: Annotated[Path | None, typer.Option(help="Write the hourly values to this CSV file.")] = None,
    write_config: Annotated[Path | None, typer.Option(help="Write a site file to edit.")] = None,
) -> None:
    """Show what was read, mapped, converted, flagged and ignored."""
    from hortcast.ingest import survey
    from hortcast.ingest.site_file_draft import draft_site_file
    from hortcast.report.quality import quality_summary
    from hortcast.storage.files import write_csv, write_text
    from hortcast.storage.results import publishing

    site = survey(paths, timezone, config, compartment)
    draft = draft_site_file(site)
    if write_config and write_config.exists() and write_config.read_bytes() not in (b"", draft.encode()):
        raise InputError(Message("command.site_file_exists", path=write_config))
    if hourly and hourly.exists() and any(hourly.samefile(path) for path in _inputs(site, paths, config)):
        raise InputError(Message("command.hourly_is_an_input", path=hourly))
    if hourly:
        if hourly.is_file() and not hourly.stat().st_size:
            hourly.unlink()
        with publishing(hourly.parent, [glob.escape(hourly.name)]) as scratch:
            write_csv(scratch / hourly.name, site.hourly.reset_index())
    if write_config:
        write_text(write_config, draft)
    if as_json:
        print(json.dumps(quality_summary(site), indent=2))
        if site.log.problems:
            print(Message("command.see_problems"), file=sys.stderr)
    else:
        _show(site)


def _inputs(site: "Site", paths: list[Path], config: Path | None) -> list[Path]:
    # An entry of a workbook has its sheet after a colon.
    named = [Path(name) for entry in site.log.files for name in (entry.file, entry.file.rpartition(":")[0])]
    return [path for path in [*named, *paths, config] if path and path.is_file()]


def _show(site: "Site") -> None:
    from hortcast.messages import TERMINAL
    from hortcast.report.quality import describe, quality_notes, quality_tables

    lines: list[str] = [describe(site)]
    for title, frame in quality_tables(site, TERMINAL).items():
        rows = [
            list(frame.columns),
            *(list(map(TERMINAL.phrase, row)) for row in frame.itertuples(index=False)),
        ]
        widths = [min(max(map(len, column)), 48) for column in zip(*rows, strict=True)]
        lines += [
            "",
            TERMINAL(f"account.table_{title}"),
            *("  " + "  ".join(map(str.ljust, row, widths)).rstrip() for row in rows),
        ]
    lists: dict[str, list[Message]] = {
        Message("report.notes"): quality_notes(site),
        Message("account.please_check"): site.log.questions,
        Message("command.problems"): site.log.problems,
    }
    for title, texts in lists.items():
        lines += ["", title, *(line for text in texts for line in f"  - {text}".split("\n"))] if texts else []
    # Names come from the files, and must not reach the terminal as control codes or break its encoding.
    text = "\n".join("".join(sign if sign.isprintable() else " " for sign in line) for line in lines)
    encoding = sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "backslashreplace").decode(encoding))
