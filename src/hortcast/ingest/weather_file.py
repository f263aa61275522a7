"""A weather forecast in a file, read in the units of the site's own weather."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from hortcast.config import FileSettings
from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES, WEATHER
from hortcast.ingest import sound
from hortcast.ingest.reading import Reader
from hortcast.ingest.text import units
from hortcast.messages import Message
from hortcast.quality.questions import in_lines
from hortcast.quality.weather import require_believable
from hortcast.site import Site

# Where the site's own unit is the best guess for a column that states none.
_LIKE_THE_SITE = {"temp_out": ("temp_out", "temp_air"), "wind_speed": ("wind_speed",)}


def read_weather(path: Path | None, site: Site) -> pd.DataFrame | None:
    """The weather forecast in a file, hourly if it can be. Whatever it holds was measured outside."""
    if path is None:
        return None
    files = {"*": FileSettings(place="outside")} | site.config.files
    # How the greenhouse's own logger marks its times says nothing of a weather service's.
    own = {"compartment": None, "timezone": site.timezone, "time_marks": None, "files": files}
    reader = Reader(site.config.model_copy(update=own))
    all_series, timezone = reader.series([path])
    site_units = {entry.name: entry.unit for entry in site.log.columns if entry.status == "mapped"}
    site_labels = {*site.config.columns, *(entry.column for entry in site.log.columns)}
    taken_as_fahrenheit = False
    for series in all_series:
        label, akin = series.heading.label, _LIKE_THE_SITE.get(series.meaning.quantity or "", ())
        like = [site_units[name] for name in akin if name in site_units]
        unit = units.parse(like[0]) if like and series.meaning.unit is None else None
        in_glossary_unit = label in QUANTITIES and label not in site_labels
        # Tenths and kelvin are a logger's ways, and no weather service's.
        if unit and (unit.dimension == "speed" or unit.size == 5 / 9) and not in_glossary_unit:
            series.meaning = replace(series.meaning, unit=unit)
            taken_as_fahrenheit |= unit.dimension == "temperature"
    outside = sound(reader.site(all_series, timezone))
    # A column of weather may have been set aside for want of an answer.
    doubted = {entry.column for entry in outside.log.columns if entry.detail_code == "columns.in_doubt"}
    asked = reader.log.open_questions.values()
    if lost := [each.message for each in asked if any(column in doubted for _, column in each.about)]:
        raise InputError(in_lines(lost))
    for frame in (outside.hourly, outside.daily):
        if not (weather := frame.filter(WEATHER).dropna(how="all")).empty:
            try:
                require_believable(weather, site.hourly, site.daily, taken_as_fahrenheit)
            except InputError as error:
                raise InputError(Message("reading.in_file", file=path, fault=error.message)) from error
            return weather
    raise InputError(Message("reading.no_weather", file=path))
