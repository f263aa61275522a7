"""The two stages of reading: from files to series, and from series to a checked site."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.ingest.columns.neighbours import spellings
from hortcast.ingest.columns.table import Heading, NoMeasurements, NoTable, Table, column_line
from hortcast.ingest.files.finding import Export, find_exports
from hortcast.ingest.files.formats import load
from hortcast.ingest.quantities.assembly import assemble
from hortcast.ingest.quantities.cross_checks import cross_check
from hortcast.ingest.series.joining import channels_of, in_compartment
from hortcast.ingest.series.series import Series
from hortcast.ingest.series.splitting import own_zone, series_of
from hortcast.ingest.text.words import key
from hortcast.ingest.times.clock import Stamps, read_stamps, side_by_side
from hortcast.ingest.times.date_order import AmbiguousDates
from hortcast.quality.log import ReadingLog
from hortcast.site import Site


def series_in(paths: list[Path], config: SiteConfig, log: ReadingLog) -> tuple[list[Series], str]:
    """The series in files and folders, and the site's time zone."""
    all_series, zones, values = [], [], 0
    for table, stamps in _stamped(find_exports(paths, config, log), config, log):
        values += len(table.cells) * len(stamps.wall)
        limits.check(str(table.origin), "values in the files up to here", values, limits.MAX_VALUES)
        all_series += series_of(table, stamps, config.timezone, log)
        zones.append(own_zone(table, stamps))
    if not all_series:
        where = ", ".join(entry.file for entry in log.files[:3]) or paths[0]
        raise InputError(f"{where}: no column holds numbers. Export the measurements beside their times.")
    return all_series, config.timezone or _zone_from_data(zones, paths, log)


def site_of(all_series: list[Series], timezone: str, config: SiteConfig, log: ReadingLog) -> Site:
    """The site that series make, with the findings of the cross-checks in its log."""
    _check_column_names(config, all_series, log)
    site = assemble(channels_of(in_compartment(all_series, config.compartment, log)), timezone, config, log)
    _point_to_unnamed_climate(site)
    problems, questions = cross_check(site)
    log.problems += problems
    log.questions += questions
    return site


def _stamped(exports: list[Export], config: SiteConfig, log: ReadingLog) -> Iterator[tuple[Table, Stamps]]:
    """Each table with its times. One whose dates are ambiguous waits for a file like it to settle them."""
    orders: list[tuple[set[str], str]] = []
    waiting: list[Table] = []
    passed_over: list[NoTable] = []
    for export in exports:
        try:
            for table in chain.from_iterable(map(side_by_side, load(export.path, config, log))):
                try:
                    stamps = read_stamps(table)
                except AmbiguousDates:
                    waiting.append(table)
                else:
                    orders.append(({heading.label for heading in table.headings}, stamps.order))
                    yield table, stamps
        except NoTable as error:
            if export.named:
                raise
            passed_over.append(error)
            if isinstance(error, NoMeasurements):
                log.note(f"Passed over {export.path}, which has no time column.")
            else:
                log.ask(f"Passed over {error}")
    if not orders and not waiting:
        raise (
            passed_over[0]
            if passed_over
            else InputError("The site file ignores every export. Remove an `ignore`.")
        )
    for table in waiting:
        labels = {heading.label for heading in table.headings}
        found = {order for known, order in orders if order and len(known & labels) > max(1, len(labels) / 2)}
        yield table, read_stamps(table, found.pop() if len(found) == 1 else "")


def _zone_from_data(zones: list[str | None], paths: list[Path], log: ReadingLog) -> str:
    """The site's zone where the user gives none: a region that a file names, or else a file's offset."""
    stated = sorted(filter(None, zones), key=lambda zone: (zone.startswith(("UTC", "Etc/")), zone == "UTC"))
    if not stated:
        raise InputError(
            f"{paths[0]}: the exports do not say which time zone they are in, and that is never guessed. "
            'Give --timezone Europe/Amsterdam (or yours), or put timezone = "Europe/Amsterdam" in the site file.'
        )
    if stated[0].startswith(("UTC", "Etc/")):
        log.ask(
            f"Days and hours are shown on the files' own clock, {stated[0]}. For local time, give --timezone, "
            'or put yours in the site file, as in timezone = "Europe/Amsterdam"'
        )
    return stated[0]


def _check_column_names(config: SiteConfig, all_series: list[Series], log: ReadingLog) -> None:
    """Point out an entry of the site file that names no column, since it then has no effect."""
    named = [*config.columns, *(name for settings in config.files.values() for name in settings.columns)]
    if named:
        known = {
            key(name) for heading in {series.heading for series in all_series} for name in spellings(heading)
        }
        known |= {key(name) for entry in log.columns for name in spellings(Heading(entry.column))}
        for name in (name for name in named if key(name) not in known):
            log.ask(
                f"The site file names the column {name!r}, which is in none of the exports. Check its spelling."
            )


def _point_to_unnamed_climate(site: Site) -> None:
    kept = [entry for entry in site.log.columns if entry.status == "kept" and entry.column in site.hourly]
    if kept and not site.log.problems and not any(name in site.hourly for name in ("temp_air", "temp_out")):
        site.log.ask(
            f"{kept[0].file}: no column is known as the inside temperature. If one of "
            f"{', '.join(repr(entry.column) for entry in kept[:6])} is, say so in the site file, as in "
            f"{column_line(kept[0].column, 'temp_air', '°C')}"
        )
