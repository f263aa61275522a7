"""Raw exports in, one ``Site`` out.

Each folder is a stage that uses only those before it: ``text``, ``columns``, ``files``, ``times``, ``series`` and
``quantities``. Files become tables, a table's columns become series, the series of one column join across files
into a channel, and the channels make the site.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from hortcast.config import SiteConfig, load_config, parse_toml, zone_name
from hortcast.errors import InputError, SeveralCompartments
from hortcast.ingest.files.finding import site_files_in
from hortcast.ingest.reading import Frame, Reader
from hortcast.ingest.site_file_lines import idle_lines
from hortcast.messages import Message
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question, in_lines
from hortcast.site import Site

Input: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Inputs: TypeAlias = Input | Sequence[Input]


def read(
    paths: Inputs,
    timezone: str | None = None,
    config: str | Path | SiteConfig | None = None,
    compartment: str | None = None,
) -> Site:
    """Read exports into one site: files, folders, ZIP archives and DataFrames.

    A target in doubt is left out, and ``site.log.withheld`` has the question that settles it.

    Args:
        timezone: The site's time zone, and the clock of every file that does not state its own.
        config: A site file. By default, a ``site.toml`` in one of the folders.
        compartment: Which one to read, where the exports hold several.

    Raises:
        InputError: If a file cannot be read, a line of the site file fits nothing, the clock is wrong, or
            the climate is in doubt and there is nothing else to forecast.
    """
    return sound(survey(paths, timezone, config, compartment))


def read_all(
    paths: Inputs, timezone: str | None = None, config: str | Path | SiteConfig | None = None
) -> dict[str, Site]:
    """As ``read``, but every compartment that the exports hold, by name."""
    try:
        site = read(paths, timezone, config)
    except SeveralCompartments as several:
        return {name: sound(survey(paths, timezone, config, name, shared=True)) for name in several.names}
    return {site.config.name or site.config.compartment or "greenhouse": site}


def sound(site: Site) -> Site:
    """The site, unless it is unfit to forecast from."""
    if site.log.problems:
        raise InputError(in_lines(site.log.problems))
    return site


def survey(
    paths: Inputs,
    timezone: str | None = None,
    config: str | Path | SiteConfig | None = None,
    compartment: str | None = None,
    *,
    weather: Path | None = None,
    shared: bool = False,
) -> Site:
    """As ``read``, but a site that is unfit to forecast from is returned, with the reasons in ``log.problems``.

    Args:
        weather: A weather forecast that is read apart, and that the site file may speak of too.
        shared: Whether the site file serves other sites as well, so that a line may be meant for those.
    """
    several = [paths] if isinstance(paths, str | os.PathLike | pd.DataFrame) else list(paths)
    frames = [each for each in several if isinstance(each, pd.DataFrame)]
    names = [f"DataFrame {number + 1}" if len(frames) > 1 else "DataFrame" for number in range(len(frames))]
    files = [Path(each) for each in several if not isinstance(each, pd.DataFrame)]
    log = ReadingLog()
    settings, site_file = (
        (load_config(config), Path(config)) if isinstance(config, str | Path) and config else (config, None)
    )
    if not isinstance(settings, SiteConfig):
        settings, site_file = _site_file_in(files, log)
    asked = {"timezone": timezone and zone_name(timezone), "compartment": compartment and str(compartment)}
    reader = Reader(settings.model_copy(update={name: value for name, value in asked.items() if value}), log)
    site = reader.site(*reader.series(files, list(map(Frame, names, frames))))
    for place in list(log.passed_over):
        if site_file and Path(place).resolve() == site_file.resolve():
            del log.passed_over[place]
    idle = idle_lines(reader)
    if idle and weather:
        apart = Reader(reader.config.model_copy(update={"timezone": site.timezone, "compartment": None}))
        apart.series([weather])
        idle = {line: why for line, why in idle.items() if line in idle_lines(apart)}
    for why, is_grave in idle.values():
        if is_grave and not shared:
            log.problems.append(why)
        else:
            log.ask(Question(why))
    return site


def read_frames(frames: dict[str, pd.DataFrame | None], timezone: str, config: SiteConfig) -> Site:
    """The site in frames whose columns have glossary names and units, except as the site file says."""
    reader = Reader(config.model_copy(update={"timezone": timezone}))
    given = [Frame(name, frame, True) for name, frame in frames.items() if frame is not None and len(frame)]
    site = reader.site(*reader.series([], given))
    # Frames often stand in for the files that the site file was written for.
    for line, (why, is_grave) in idle_lines(reader).items():
        if is_grave and line[0] == "columns":
            site.log.problems.append(why)
        else:
            site.log.ask(Question(why))
    return sound(site)


def _site_file_in(paths: list[Path], log: ReadingLog) -> tuple[SiteConfig, Path | None]:
    found = site_files_in(paths)
    if not found:
        return SiteConfig(), None
    path, *others = (Path(str(entry)) for entry in found)
    if others:
        raise InputError(Message("reading.two_site_files", file=path, other=others[0]))
    log.note(Message("reading.site_file_used", file=path))
    with found[0].open("rb") as file:
        return parse_toml(file, path, SiteConfig), path
