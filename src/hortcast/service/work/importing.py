"""What a post, an answer and an undo must pass before they are saved, and what they make the service forget."""

import glob
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.glossary import CLIMATE, QUANTITIES, TARGETS
from hortcast.ingest.reading import join_batches
from hortcast.ingest.series.batches import Batch, Column
from hortcast.ingest.series.overlaps import COMPARED_S, TELLING_S
from hortcast.messages import API, Allow, Message
from hortcast.quality.grids import DAY_S
from hortcast.quality.questions import Question
from hortcast.service.store.database import Conflict
from hortcast.service.store.draft import Draft, parse
from hortcast.service.store.imports import Import
from hortcast.service.store.loading import load, site_of
from hortcast.service.store.placement import MAX_COLUMNS, Post
from hortcast.service.store.posting import Posting
from hortcast.service.store.readings import Days, days_of
from hortcast.site import Site
from hortcast.targets import data_ends, target_named

_CLOCKS_DIFFER = pd.Timedelta(minutes=10)
_SETTLED_S = 2 * DAY_S  # of a new sensor's readings: enough to show for good that it is of the house
_DAYS_COMPARED = 63  # before the data's end, in which a change of the settings is looked for


def add(draft: Draft, post: Post) -> tuple[dict[str, Any], Site]:
    """Take a post into a draft, unless it may be another house's or would stop a forecast.

    Returns:
        What was understood and what changed; and the site that the post makes by itself.
    """
    parsed, known = parse(post, draft.config), list(draft.saved.columns.values())
    if not known:
        draft.config = draft.config.over(parsed.reader.carried)
    else:  # an export of hortcast's own may be another house's
        parsed = parsed._replace(
            batches=[replace(it, column=replace(it.column, is_vouched_for=False)) for it in parsed.batches]
        )
    posted, log = join_batches(parsed.batches, parsed.timezone, draft.config), parsed.reader.log
    if posted.log.problems:
        raise InputError(Message.joined(*posted.log.problems))
    _refuse_future(posted, post, draft.now)
    posting = draft.add(post, parsed)
    if known and posting.changed:
        _try(draft, posting)
    has_climate = any(column.meaning(draft.config).quantity == "temp_air" for column in known)
    columns = [it for it in log.columns + posted.log.columns if it.name not in ("time", "label", "values")]
    receipt = {
        "import": posting.placement.number,
        "readings": sum(len(batch.values) for batch in parsed.batches),
        "new": posting.new,
        "corrected": posting.corrected,
        "columns": {column.column: column.name or None for column in columns},
        "questions": [
            API.words(question)
            for question in log.questions + posted.log.questions
            if not (has_climate and "quantities.no_inside_temperature" in question.codes)
        ],
    }
    return receipt, posted


def undo(draft: Draft, imports: list[Import]) -> None:
    """Take some imports back, the oldest first, and with them all that has been learnt since they came."""
    draft.undo(imports)
    columns = draft.readings.columns
    for made in reversed(imports):
        is_by_date = made.layout and all(columns[it].daily for it in made.layout.series if it in columns)
        if made.new or made.changed:
            draft.unlearnt |= {it: made.number for it in TARGETS if not (is_by_date and it == "climate")}


def unlearn_what_changed(draft: Draft) -> None:
    """What was learnt of a target holds no longer if the draft's settings give its past other values."""
    if not draft.earlier_settings:
        return
    with suppress(InputError):  # of a site that cannot be read, nothing is learnt either
        before, after = (
            load(readings, config, draft.timezone, _DAYS_COMPARED, draft.now, for_climate=False)
            for readings, config in ((draft.saved, draft.earlier_settings), (draft.readings, draft.config))
        )
        for target in data_ends(before).keys() & data_ends(after).keys():
            old, new = (
                target_named(target).truth(site).dropna(axis=1, how="all") for site in (before, after)
            )
            if not old.equals(new.reindex(index=old.index, columns=old.columns)):
                draft.unlearnt[target] = 0


def _refuse_future(posted: Site, post: Post, now: pd.Timestamp) -> None:
    measured = [name for name, it in QUANTITIES.items() if it.role in ("inside", "resource")]
    last_hour = posted.hourly.reindex(columns=measured).last_valid_index()
    last_day = posted.daily.reindex(columns=measured).last_valid_index()
    today = now.tz_convert(posted.timezone).tz_localize(None)
    for last, limit in (last_hour, now), (last_day, today), (posted.harvests["date"].max(), today):
        if pd.notna(last) and last > limit + _CLOCKS_DIFFER:
            raise InputError(Message("service.in_the_future", file=post.path, time=last))


def _try(draft: Draft, posting: Posting) -> None:
    """Read the weeks around a post, with it and without. A few more rows of known columns are spared that."""
    times = np.concatenate([own[[0, -1]] for own in posting.changed.values()])
    new = {series: draft.readings.columns[series] for series in posting.changed if series < 0}
    if not new and np.ptp(times) < TELLING_S:
        return
    days, file = (
        days_of(np.array([times.min() - COMPARED_S, times.max() + COMPARED_S])),
        posting.placement.post.path,
    )
    site, faults = _faults(draft, *_with_the_post_apart(draft, posting, days))
    known = {column.export for column in draft.saved.columns.values()}
    newcomers = {series: column for series, column in new.items() if column.export not in known}
    if site and np.ptp(times) >= TELLING_S and (question := _which_house(site, new.values())):
        remedies = [Allow("new_sensors"), *[Allow("corrects")] * posting.placement.has_rivals]
        raise Conflict(Message("service.which_house", *remedies, file=file, **question.doubt.values))
    if faults:
        before, earlier_faults = _faults(draft, draft.saved.batches(days), draft.config)
        worked = data_ends(before).keys() - earlier_faults.keys() if before else set()
        if stopped := [target for target in TARGETS if target in worked and target in faults]:
            raise Conflict(
                Message("service.would_stop", file=file, targets=stopped, cause=faults[stopped[0]])
            )
    if site and np.ptp(times) >= _SETTLED_S:
        probes = {entry.file for entry in site.log.columns if entry.merged and entry.name in CLIMATE}
        for series, column in newcomers.items():
            if column.place in probes and not draft.config.for_file(column.path, column.sheet).overlap:
                draft.readings.describe(replace(column, is_vouched_for=True), series)


def _with_the_post_apart(draft: Draft, posting: Posting, days: Days) -> tuple[list[Batch], SiteConfig]:
    """Where a post goes on from what is held, it stands as a file of its own, so that a change of unit shows.

    The settings give it those of the series that it goes on, as it will have.
    """
    posted, batches, files = dict(posting.placed), [], {}
    for series, batch in zip(draft.readings.columns, draft.readings.batches(days), strict=True):
        added = posting.changed.get(series, batch.seconds[:0])
        start, column = len(batch.seconds) - len(added), batch.column
        goes_on = series > 0 and len(added) > 0 and start > 0 and batch.seconds[start] == added[0]
        if goes_on and (file := posted[series].column.file):
            own = replace(column, file=file, arrival=MAX_COLUMNS + column.arrival, is_vouched_for=True)
            if draft.config.patterns_for(column.path, column.sheet):
                files[glob.escape(file)] = draft.config.for_file(column.path, column.sheet)
            batches.append(Batch(own, batch.seconds[start:], batch.values[start:]))
            batch = Batch(column, batch.seconds[:start], batch.values[:start])
        batches.append(batch)
    return batches, draft.config.model_copy(update={"files": draft.config.files | files})


def _which_house(site: Site, columns: Iterable[Column]) -> Question | None:
    places = {column.place for column in columns}
    asked = (each for each in site.log.open_questions.values() if each.doubt.code == "columns.which_house")
    return next((each for each in asked if places & {file.path for file, _ in each.about}), None)


def _faults(draft: Draft, batches: list[Batch], config: SiteConfig) -> tuple[Site | None, dict[str, Message]]:
    """The site that some batches make, and why each target could not be forecast from it."""
    try:
        site = site_of(batches, draft.timezone or "UTC", config)
    except InputError as error:
        return None, dict.fromkeys(TARGETS, error.message)
    return site, dict.fromkeys(TARGETS, site.log.problems[0]) if site.log.problems else site.log.withheld
