"""Raw exports in, one ``Site`` out.

Files become tables (``formats``), tables become series of one column each (``tracing``), the series of a
column join across files into a channel (``channels``), and the channels make the site (``assembly``).
"""

import os
from collections.abc import Sequence
from pathlib import Path

from hortcast.config import SiteConfig, load_config, zone_name
from hortcast.errors import InputError
from hortcast.ingest.files.finding import SITE_FILE
from hortcast.ingest.reading import series_in, site_of
from hortcast.quality.log import ReadingLog
from hortcast.site import Site

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def read(
    paths: Paths,
    timezone: str | None = None,
    config: str | Path | SiteConfig | None = None,
    compartment: str | None = None,
) -> Site:
    """Read files and folders of exports into one site.

    Args:
        timezone: The site's time zone, and the clock of every file that does not state its own.
        config: A site file. By default, a ``site.toml`` in one of the folders.
        compartment: Which one to read, where the exports hold several.

    Raises:
        InputError: If a file cannot be read, or the data fails a physical cross-check.
    """
    site = survey(paths, timezone, config, compartment)
    if site.log.problems:
        raise InputError("\n".join(site.log.problems))
    return site


def survey(
    paths: Paths,
    timezone: str | None = None,
    config: str | Path | SiteConfig | None = None,
    compartment: str | None = None,
) -> Site:
    """As ``read``, but a site that is unfit to forecast from is returned, with the reasons in ``log.problems``."""
    given = [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    log = ReadingLog()
    settings = load_config(config or _site_file_in(given, log))
    asked = {"timezone": timezone and zone_name(timezone), "compartment": compartment and str(compartment)}
    settings = settings.model_copy(update={name: value for name, value in asked.items() if value})
    all_series, zone = series_in(given, settings, log)
    return site_of(all_series, zone, settings, log)


def _site_file_in(paths: list[Path], log: ReadingLog) -> Path | None:
    found = list({file.resolve(): file for path in paths if (file := path / SITE_FILE).is_file()}.values())
    if len(found) > 1:
        raise InputError(f"{found[0]} and {found[1]} are both site files. Choose one with --config.")
    if found:
        log.note(f"The site file {found[0]} was used.")
    return found[0] if found else None
