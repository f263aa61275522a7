"""What was measured in one compartment."""

import textwrap
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Self

import pandas as pd

from hortcast.config import SiteConfig
from hortcast.errors import InputError, Withheld
from hortcast.glossary import QUANTITIES, TARGETS, WEATHER, quantity_and_probe
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS, HOUR, date_of, midnight
from hortcast.quality import frames, grids
from hortcast.quality.log import ReadingLog
from hortcast.quality.modelled import Bias, ModelledWeather
from hortcast.quality.probes import ProbeFault, known_at
from hortcast.quality.screening import without_false_saturation


@dataclass(frozen=True, eq=False, repr=False)
class Site:
    """One compartment's measurements, in glossary names and units.

    Attributes:
        hourly: A row for every hour, on a UTC index; NaN where nothing valid was measured.
        daily: A row for every local date (a naive index of midnights): totals of heat, electricity
            and water, and means of the rest. A day that has not ended has no total and no mean.
        harvests: A row per pick: ``date`` (naive midnight), ``cultivar``, ``harvest`` in kg/m². That is the
            marketable weight where the log tells it, and NaN for a pick that was not weighed.
        fine: Five-minute means on a UTC index, where the source was finer than hourly.
        log: What became of every file, column and row, and the open questions.
        rejects: Like ``harvests``, for what was picked but could not be sold.
        spread: For a meter that is not read every day, by date: the date of the reading whose gain was
            spread over that day. Such a day's value was not measured, and was not known before that reading.
        sensors: Like ``hourly``, with a column for each probe, such as ``temp_air@North``, where there are several.
        probe_faults: When each of those was silent, drifting or moved.
        circuits: For heat or electricity that is the sum of several meters: by date, a column for each.
        modelled: The weather that a weather model gives for its place. Only ``for_models`` has it in its tables.
    """

    hourly: pd.DataFrame
    daily: pd.DataFrame
    harvests: pd.DataFrame
    timezone: str
    fine: pd.DataFrame | None = None
    config: SiteConfig = field(default_factory=SiteConfig)
    log: ReadingLog = field(default_factory=ReadingLog)
    rejects: pd.DataFrame = field(default_factory=lambda: frames.picks(None, "UTC"))
    spread: dict[str, pd.Series] = field(default_factory=dict)
    sensors: pd.DataFrame = field(
        default_factory=lambda: pd.DataFrame(index=grids.utc_grid(0, 0, grids.HOUR_S))
    )
    probe_faults: tuple[ProbeFault, ...] = ()
    modelled: ModelledWeather | None = None
    circuits: dict[str, pd.DataFrame] = field(default_factory=dict)

    @classmethod
    def from_frames(
        cls,
        hourly: pd.DataFrame | None = None,
        daily: pd.DataFrame | None = None,
        harvests: pd.DataFrame | None = None,
        timezone: str | None = None,
        config: SiteConfig | None = None,
    ) -> Self:
        """Build a site from frames that already use glossary names and units.

        Args:
            hourly: Readings on a time index; a naive one is taken as the clock of ``timezone``.
                They are screened, and averaged if they are finer than hourly. Probes are named as in ``sensors``.
            daily: Values by date. A ``harvest`` column holds that day's pick, if any.
            harvests: ``date``, ``harvest`` and, optionally, ``cultivar``.
            timezone: By default the one in ``config``, or else UTC.
            config: The site's settings. What it says of columns and times is obeyed as for a file.
        """
        config = config or SiteConfig()
        timezone = timezone or config.timezone or "UTC"
        grids.check_timezone(timezone)
        has_probes = hourly is not None and any(quantity_and_probe(str(name))[1] for name in hourly.columns)
        if (
            has_probes
            or config.columns
            or config.files
            or config.missing
            or config.time_marks
            or config.compartment
        ):
            from hortcast.ingest import read_frames

            site = read_frames({"hourly": hourly, "daily": daily, "harvests": harvests}, timezone, config)
            return cls(**vars(site))
        harvests = frames.with_unknown_picks(harvests, timezone)
        log = ReadingLog()
        hourly, fine = frames.screened_hours(hourly, timezone, log)
        daily = frames.screened_days(daily, timezone, log)
        if daily is not None and "harvest" in daily.columns:
            picked = daily.pop("harvest")
            harvests = picked[picked != 0].dropna().to_frame() if harvests is None else harvests
        return cls.from_screened(hourly, fine, daily, harvests, timezone, config, log)

    @classmethod
    def from_screened(
        cls,
        hourly: pd.DataFrame,
        fine: pd.DataFrame | None,
        daily: pd.DataFrame | None,
        harvests: pd.DataFrame | None,
        timezone: str,
        config: SiteConfig,
        log: ReadingLog,
    ) -> Self:
        """Complete a site from frames that are already screened and on their grids."""
        hourly = frames.with_rain(without_false_saturation(hourly, log), hours=1)
        fine = None if fine is None else without_false_saturation(fine, ReadingLog())  # counted by the hour
        daily = frames.with_rain(frames.with_days_of(hourly, daily, timezone), hours=DAY_HOURS)
        return cls(hourly, daily, frames.picks(harvests, timezone), timezone, fine, config, log)

    def __repr__(self) -> str:
        lines = [f"Site {self.config.name or ''}".strip() + f" ({self.timezone})"]
        own_days = self.daily.drop(
            columns=[name for name in self.hourly if name not in TARGETS], errors="ignore"
        )
        for name, table in (("hourly", self.hourly.tz_convert(self.timezone)), ("daily", own_days)):
            if table.size:
                span = f"{table.index[0]:%Y-%m-%d} to {table.index[-1]:%Y-%m-%d}"
                lines.append(f"  {name}, {span}: {textwrap.shorten(', '.join(table.columns), 200)}")
        if self.sensors.size:
            lines.append(f"  sensors: {textwrap.shorten(', '.join(self.sensors.columns), 200)}")
        if len(self.harvests):
            lines.append(f"  harvests: {len(self.harvests)} picks")
        return "\n".join(lines + [f"  withheld: {name}" for name in self.log.withheld])

    def time(self, given: str | date) -> pd.Timestamp:
        """A time in UTC, from a datetime, a date or ISO text. Without a zone, it is on the site's clock."""
        try:
            time = pd.to_datetime(given, format="ISO8601")
            return (time if time.tz else midnight(time, self.timezone)).tz_convert("UTC")
        except (ValueError, TypeError, AttributeError) as error:
            raise InputError(Message("quality.not_a_time", given=str(given))) from error

    def before(self, time: str | date) -> Self:
        """The site as it was known at ``time``: whole hours and whole local days that had ended."""
        time = self.time(time)
        today = date_of(time, self.timezone)
        daily = self.daily.iloc[: self.daily.index.searchsorted(today)]
        unread = {
            name: daily[name].mask(read.reindex(daily.index) >= today) for name, read in self.spread.items()
        }
        return replace(
            self,
            hourly=self.hourly.loc[: time - HOUR],
            fine=None if self.fine is None else self.fine.loc[: time - pd.Timedelta(minutes=5)],
            daily=daily.assign(**unread) if unread else daily,
            harvests=self.harvests[self.harvests["date"] < today],
            rejects=self.rejects[self.rejects["date"] < today] if len(self.rejects) else self.rejects,
            spread={name: read[read < today] for name, read in self.spread.items()},
            sensors=self.sensors.loc[: time - HOUR],
            probe_faults=known_at(self.probe_faults, time),
            modelled=self.modelled and self.modelled.before(time),
            circuits={name: days[days.index < today] for name, days in self.circuits.items()},
        )

    @property
    def for_models(self) -> Self:
        """The same with modelled weather wherever none was measured: to learn from, and never to show or score."""
        return self if self.modelled is None else self._filled

    @property
    def only_modelled(self) -> list[str]:
        """The weather that it has from the weather model alone."""
        if self.modelled is None:
            return []
        has, measured = self.modelled.hours.count(), self.hourly.count()
        return [name for name in WEATHER if has[name] and not measured.get(name)]

    @cached_property
    def weather_bias(self) -> Bias:
        """How its own sensors have differed from the weather model."""
        return Bias.between(self.hourly, self.modelled.hours) if self.modelled else Bias({}, {})

    @cached_property
    def _filled(self) -> Self:
        assert self.modelled
        hours = self.weather_bias.removed_from(self.modelled.hours).dropna(axis=1, how="all")
        hours = _with_gaps_filled(self.hourly.reindex(index=hours.index, columns=hours.columns), hours)
        days = frames.with_days_of(hours, None, self.timezone)
        hourly, daily = _with_gaps_filled(self.hourly, hours), _with_gaps_filled(self.daily, days)
        return replace(self, hourly=hourly, daily=daily, modelled=None)

    def name_of(self, column: str) -> str:
        """The name that a column has here. An older saved model may know it by its heading."""
        if column in self.daily.columns or column in QUANTITIES:
            return column
        mapped = (
            entry.name for entry in self.log.columns if entry.column == column and entry.status == "mapped"
        )
        return next(mapped, None) or column

    def require(self, target: str) -> None:
        """Refuse a target that waits for the answer to a question."""
        if self.log.open_questions and (question := self.log.withheld.get(target)):
            raise Withheld(question)


def _with_gaps_filled(own: pd.DataFrame, other: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``own``, with the values and columns of ``other`` that it lacks."""
    other = other.reindex(own.index)
    return own.assign(
        **{name: own[name].fillna(other[name]) if name in own else other[name] for name in other}
    )
