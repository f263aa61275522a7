"""Whether a change of the settings calls for an import's file to be read again."""

from dataclasses import replace
from pathlib import Path

from hortcast.config import LABELS, FileSettings, SiteConfig
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.service.store.imports import UPLOADS, Import, Sheet
from hortcast.service.store.placement import reads_alike
from hortcast.service.store.readings import Readings

_APPLIED_ON_LOADING = {"columns", "overlap"}


def is_read_otherwise(made: Import, readings: Readings, config: SiteConfig) -> bool:
    """Whether the settings do more to it than give its stored columns another meaning."""
    if not (made.layout and made.filename) or (old := made.layout.config).of_reading() == config.of_reading():
        return False
    columns = [readings.columns[series] for series in made.layout.series if series in readings.columns]
    stored = {column.heading: column for column in columns}
    for sheet in made.layout.sheets:
        was, now = (_settings(made, sheet, each) for each in (old, config))
        if was.model_dump(exclude=_APPLIED_ON_LOADING) != now.model_dump(exclude=_APPLIED_ON_LOADING):
            return True
        if sheet.place and old.compartment != config.compartment:  # which chooses among an archive's folders
            return True
        for heading in sheet.headings:
            column, setting = stored.get(heading), setting_of(heading, now.columns)
            if column and made.is_named:
                own = replace(column, file=Path(made.filename, sheet.place).name, sheet=sheet.name)
                if not reads_alike(config, own, column):
                    return True
            if setting != setting_of(heading, was.columns):
                are_picks = (
                    {column.meaning(each).quantity == "harvest" for each in (old, config)} if column else ()
                )
                if len(are_picks) != 1 or (setting and setting.quantity in LABELS):
                    return True
    return False


def only_drops(made: Import, config: SiteConfig) -> bool:
    """Whether some settings say nothing of an import's files that those which read it did not."""
    assert made.layout
    for sheet in made.layout.sheets:
        was, now = (_settings(made, sheet, each) for each in (made.layout.config, config))
        said = now.model_dump(exclude_defaults=True, exclude=_APPLIED_ON_LOADING)
        if any(value != getattr(was, name) for name, value in said.items()):
            return False
        if any(
            setting_of(it, now.columns) not in (None, setting_of(it, was.columns)) for it in sheet.headings
        ):
            return False
    return True


def _settings(made: Import, sheet: Sheet, config: SiteConfig) -> FileSettings:
    return config.for_file(Path(UPLOADS, made.filename, sheet.place), sheet.name)
