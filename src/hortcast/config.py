"""The site file, ``site.toml``: what the user knows and the exports do not say."""

import codecs
import difflib
import json
import re
import tomllib
import unicodedata
import zoneinfo
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import IO, Annotated, Any, Literal, Self, TypeVar

import charset_normalizer
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from hortcast.crop.limits import ClockHour, limits_for
from hortcast.errors import InputError
from hortcast.glossary import FAULT_KINDS, PLAN, QUANTITIES, SQUARE_FOOT, SWITCHED
from hortcast.messages import Amount, Message
from hortcast.messages.catalogue import entries
from hortcast.periods import DAY_HOURS
from hortcast.quality.bidding_zones import bidding_zone
from hortcast.quality.typed_numbers import likely_range, typed_number

_Model = TypeVar("_Model", bound=BaseModel)
_MAX_BYTES = 1_000_000
LEGACY_ENCODINGS = ("cp1252", "cp949")
# What a column may say of its rows, in place of holding a quantity.
LABELS = ("compartment", "sensor", "plot", "cultivar", "class")
_TABLES_OF_NAMES = ("columns", "files", "risks", "bounds", "faults")  # whose keys are the user's own
_OF_A_LIMIT = ("above", "below", "hours", "alert_at", "accept")  # the keys that are numbers
# The keys whose bounds a page shows in its reader's units.
_UNITS = dict.fromkeys(("lamp_w_per_m2", "rail_pipe_w_per_k", "grow_pipe_w_per_k"), "W/m²") | {
    "temperature_swing": "°C"
}
_BOUNDS = (
    "gt",
    "ge",
    "le",
    "min_length",
    "max_length",
    "expected",
)  # in the context of pydantic's errors
_OFFSET = re.compile(r"(?:utc|gmt)?\s*([+-])(\d\d?)(?::?([0-5]\d))?")


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Bytes as text, and their encoding: the given one, or else UTF-8, UTF-16, Windows-1252 or Korean."""
    if encoding:
        text = content.decode(encoding)
        text.encode()  # UTF-7 and the like can spell a lone surrogate
        return text.removeprefix("\ufeff"), encoding
    known = ["utf_8", "utf_16", *LEGACY_ENCODINGS]
    matches = charset_normalizer.from_bytes(content, steps=1, cp_isolation=known, threshold=1.0)
    # The library would rank Korean above valid UTF-8 that has many accents.
    match = next((each for each in matches if each.encoding == "utf_8"), matches.best())
    if match is None:
        raise UnicodeError("no known encoding fits")
    return str(match), match.encoding


def has_lone_surrogate(content: Any) -> bool:
    """Whether any key or value holds half a character, as JSON can spell but UTF-8 cannot."""
    return bool(re.search("[\ud800-\udfff]", json.dumps(content, ensure_ascii=False, default=str)))


def offset_zone(seconds: int) -> str:
    """The name of the zone that is always ``seconds`` ahead of UTC."""
    hours, minutes = divmod(abs(seconds) // 60, 60)
    if minutes or not -12 * 3600 <= seconds <= 14 * 3600:
        return f"UTC{'+' if seconds > 0 else '-'}{hours:02}:{minutes:02}"
    return f"Etc/GMT{-seconds // 3600:+}" if seconds else "UTC"  # the database's signs are reversed


def zone_name(text: str) -> str:
    """The proper spelling of a time zone, given as a name in any letter case or as an offset."""
    typed = text.strip().casefold()
    if (offset := _OFFSET.fullmatch(typed)) and int(offset[2]) <= 14:
        return offset_zone(int(f"{offset[1]}1") * (int(offset[2]) * 3600 + int(offset[3] or 0) * 60))
    typed = typed.replace(" ", "_")
    if typed in _zones():
        return _zones()[typed]
    close = [key for key in _zones() if key.endswith(f"/{typed}")] or difflib.get_close_matches(
        typed, _zones()
    )
    example = _zones()[close[0]] if close else "Europe/Amsterdam"
    raise InputError(Message("config.not_a_zone", name=text, example=example))


def zone_names() -> list[str]:
    """The regions, and UTC."""
    return [
        name for name in _zones().values() if name == "UTC" or ("/" in name and not name.startswith("Etc/"))
    ]


@cache
def _zones() -> dict[str, str]:
    return {name.casefold(): name for name in sorted(zoneinfo.available_timezones() - {"localtime"})}


def _keyword(value: Any) -> Any:
    return re.sub(r"[\s_-]+", "_", value.strip().casefold()) if isinstance(value, str) else value


def _known_quantity(name: str) -> str:
    choices = [*QUANTITIES, "rejects", "keep", "ignore", *LABELS]
    if name not in choices:
        close = difflib.get_close_matches(name, choices, cutoff=0.4) or choices
        raise InputError(Message("config.not_a_quantity", name=name, close=close))
    return name


def _known_setting(name: str) -> str:
    if name not in PLAN:
        raise InputError(Message("config.not_a_setting", name=name, settings=PLAN))
    return name


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError as error:
        raise InputError(Message("config.not_an_encoding", name=name)) from error
    return codecs.lookup(name).name


def _price_unit(unit: str) -> str:
    if not unit.casefold().endswith(("kwh", "mwh")):
        raise InputError(Message("prices.not_a_unit", unit=unit))
    return unit


def marked_at(fault_id: str) -> tuple[str, datetime]:
    """The topic of a fault, and a time at which it was under way."""
    topic, _, time = fault_id.rpartition("-")
    try:
        if topic.casefold().partition("-")[0] in FAULT_KINDS:
            return topic.casefold(), datetime.strptime(time, "%Y%m%dT%H%M").replace(tzinfo=UTC)
    except ValueError:
        pass
    raise InputError(Message("config.not_a_fault", name=fault_id))


def _fault_id(name: str) -> str:
    marked_at(name)
    return name


_Keyword = BeforeValidator(_keyword)


class Settings(BaseModel):
    """A table of the site file. A misspelt key is an error, never ignored."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _keys_in_any_case(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        plain = {_keyword(key): value for key, value in table.items()}
        if len(plain) < len(table):
            raise InputError(Message("config.key_twice"))
        for key in plain.keys() - cls.model_fields.keys():
            close = difflib.get_close_matches(str(key), cls.model_fields) or list(cls.model_fields)
            raise InputError(Message("config.no_such_key", name=str(key), close=close))
        return plain

    @field_validator("*", mode="before")
    @classmethod
    def _numbers_as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        name = info.field_name or ""
        if isinstance(value, str) and cls.model_fields[name].annotation in (float, float | None):
            return typed_number(value, likely_range(name, info.data.get("currency", "")))
        return value


class Location(Settings):
    """Degrees north and east. The ``name`` is only shown."""

    name: str | None = Field(default=None, max_length=200)
    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    fetch_weather: bool = False  # the user's say-so to send the location to Open-Meteo


class Peak(Settings):
    """The dear hours of a tariff with two rates."""

    per_kwh: float = Field(ge=0)
    between: tuple[ClockHour, ClockHour]
    weekends: bool = False


class Prices(Settings):
    """What energy costs. Heat is priced by ``heat_per_kwh`` if that is given, and otherwise as gas."""

    currency: str = Field(default="EUR", max_length=10)
    gas_per_m3: float | None = Field(default=None, ge=0)
    heat_per_kwh: float | None = Field(default=None, ge=0)
    electricity_per_kwh: float | None = Field(default=None, ge=0)
    peak: Peak | None = None
    surcharge_per_kwh: float = Field(default=0, ge=0)  # the taxes and fees on top of an exchange's prices
    co2_per_kg: float | None = Field(default=None, ge=0)
    crop_per_kg: float | None = Field(default=None, gt=0)
    fetch_zone: Annotated[str, AfterValidator(bidding_zone)] | None = None  # the say-so to fetch its prices
    # What a file of prices may leave open. None of these overrules what a file says.
    column: str | None = Field(default=None, max_length=200)
    area: str | None = Field(default=None, max_length=200)  # the bidding zone
    sequence: int = Field(default=1, ge=1, le=9)  # ENTSO-E's number for an auction; 1 is the main one
    file_unit: Annotated[str, AfterValidator(_price_unit)] | None = Field(default=None, max_length=40)
    file_timezone: Annotated[str, AfterValidator(zone_name)] | None = None

    @model_validator(mode="after")
    def _has_both_rates(self) -> Self:
        if self.peak and self.electricity_per_kwh is None:
            raise InputError(Message("config.needs_off_peak"))
        return self

    @model_validator(mode="after")
    def _fetches_its_own_currency(self) -> Self:
        if self.fetch_zone and self.currency.casefold() not in ("eur", "euro", "€"):
            raise InputError(Message("day_ahead.other_currency", currency=self.currency))
        return self


class AdviceSettings(Settings):
    """How far advice may go. What is left out comes from the crop, and from what the house has done."""

    bounds: dict[Annotated[str, _Keyword, AfterValidator(_known_setting)], tuple[float, float]] = {}
    keep: list[Annotated[str, _Keyword, AfterValidator(_known_setting)]] = []
    dark_hours: int | None = Field(default=None, ge=0, le=DAY_HOURS)
    most_lamp_hours: int | None = Field(default=None, ge=0, le=DAY_HOURS)
    no_lamps: tuple[ClockHour, ClockHour] | None = None
    temperature_days: int = Field(default=3, ge=0, le=7)
    temperature_swing: float = Field(default=0.5, ge=0, le=3)

    @model_validator(mode="after")
    def _bounds_are_possible(self) -> Self:
        for name, (low, high) in self.bounds.items():
            if name in SWITCHED:
                raise InputError(Message("config.takes_no_bounds", quantity=name))
            least, most = (Amount(bound, QUANTITIES[name].unit) for bound in QUANTITIES[name].bounds)
            if not least.value <= low <= high <= most.value:
                raise InputError(Message("config.impossible_bounds", quantity=name, low=least, high=most))
        return self


class Gas(Settings):
    """The boiler's fuel. The default is Dutch natural gas, at its lower heating value of 31.65 MJ/m³."""

    kwh_per_m3: float = Field(default=8.79, gt=1, le=40)
    boiler_efficiency: float = Field(default=0.95, ge=0.3, le=1.11)  # of the lower heating value

    @property
    def m3_per_kwh(self) -> float:
        """What a kWh of heat takes."""
        return 1 / (self.kwh_per_m3 * self.boiler_efficiency)


class Equipment(Settings):
    """What the house is fitted with, per m² of floor. A meter's records overrule the sizes."""

    lamp_kind: Annotated[Literal["sodium", "led"], _Keyword] = "sodium"
    lamp_w_per_m2: float | None = Field(default=None, gt=0, le=600)
    lamp_umol_per_joule: float | None = Field(default=None, ge=0.5, le=5)
    rail_pipe_w_per_k: float | None = Field(default=None, gt=0, le=30)
    grow_pipe_w_per_k: float | None = Field(default=None, gt=0, le=30)


class ColumnSettings(Settings):
    """What one column holds. A bare string stands for its ``quantity``."""

    quantity: Annotated[str, _Keyword, AfterValidator(_known_quantity)] | None = None
    unit: str | None = None
    cumulative: bool | None = None
    cultivar: str | None = None
    combine: Annotated[Literal["sum", "mean"], _Keyword] | None = None


Column = Annotated[
    ColumnSettings, BeforeValidator(lambda it: {"quantity": it} if isinstance(it, str) else it)
]


class ReadingSettings(Settings):
    """How to read exports: all of them at the top of the site file, or some under ``[files]``."""

    timezone: Annotated[str, AfterValidator(zone_name)] | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] | None = None
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], _Keyword] | None = None
    decimal: Literal[".", ","] | None = None
    time_column: str | None = None
    time_marks: Annotated[Literal["start", "end"], _Keyword] | None = None
    missing: list[float] = []
    columns: dict[str, Column] = {}


class FileSettings(ReadingSettings):
    """How to read the files or sheets that match one pattern."""

    place: Annotated[Literal["inside", "outside"], _Keyword] | None = None
    overlap: Annotated[Literal["sensor", "correction", "other_house"], _Keyword] | None = None
    ignore: bool = False


_OF_READING = {*ReadingSettings.model_fields, "files", "compartment", "gas"}
_OF_READING |= {"area_m2", "area_ft2", "plot_m2", "plants_per_m2"}


class SiteConfig(ReadingSettings):
    """The whole site file."""

    version: Annotated[Literal[1], BeforeValidator(lambda it: 1 if it == "1" else it)] = 1
    name: str | None = None
    compartment: str | None = None
    crop: str | None = None
    area_m2: float | None = Field(default=None, gt=0)
    area_ft2: float | None = Field(default=None, gt=0)
    plot_m2: float | None = Field(default=None, gt=0)
    plants_per_m2: float | None = Field(default=None, gt=0)
    location: Location | None = None
    files: dict[str, FileSettings] = {}
    prices: Prices = Prices()
    gas: Gas = Gas()
    equipment: Equipment = Equipment()
    advice: AdviceSettings = AdviceSettings()
    risks: dict[str, dict[str, Any]] = {}
    faults: dict[
        Annotated[str, AfterValidator(_fault_id)], Annotated[Literal["meant", "mended"], _Keyword]
    ] = {}

    @model_validator(mode="before")
    @classmethod
    def _with_pasted_lines(cls, table: Any) -> Any:
        """TOML puts a line that is added at the end into the last [table]. Messages' lines work there too."""
        if not isinstance(table, dict):
            return table
        found: dict[str, dict[str, Any]] = {"columns": {}, "files": {}, "prices": {}}
        result = {}
        for name, value in table.items():
            if _keyword(name) == "files" and isinstance(value, dict):  # a file has columns of its own
                result[name] = _lifted(value, {key: found[key] for key in ("files", "prices")})
            else:
                result[name] = _lifted(value, found) if isinstance(value, dict) else value
        for name, lines in found.items():
            spelt = next((each for each in result if _keyword(each) == name), name)
            if lines and isinstance(result.setdefault(spelt, {}), dict):
                result[spelt] = result[spelt] | lines
        return result

    @field_validator("risks")
    @classmethod
    def _limits_as_typed(cls, risks: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        return {
            name: {
                key: typed_number(it, likely_range(key)) if key in _OF_A_LIMIT and isinstance(it, str) else it
                for key, it in limit.items()
            }
            for name, limit in risks.items()
        }

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        limits_for(self.crop, self.risks)
        if self.area_m2 and self.area_ft2:
            raise InputError(Message("config.area_twice"))
        return self

    @property
    def floor_m2(self) -> float | None:
        """The floor area, in whichever unit it was given."""
        return self.area_ft2 * SQUARE_FOOT if self.area_ft2 else self.area_m2

    @property
    def heat_price(self) -> float | None:
        """That of a kWh."""
        gas = None if self.prices.gas_per_m3 is None else self.prices.gas_per_m3 * self.gas.m3_per_kwh
        return gas if self.prices.heat_per_kwh is None else self.prices.heat_per_kwh

    def of_reading(self) -> dict[str, Any]:
        """The keys that were given and bear on what exports mean, in the types that JSON has."""
        return self.model_dump(mode="json", exclude_unset=True, include=_OF_READING)

    def over(self, other: "SiteConfig") -> "SiteConfig":
        """These settings, and for the keys that they leave out, the ``other``'s."""
        given = self.model_fields_set | ({"area_m2", "area_ft2"} if self.floor_m2 else set())
        return self.model_copy(update={name: getattr(other, name) for name in other.model_fields_set - given})

    def patterns_for(self, path: Path, sheet: str = "") -> list[str]:
        """The entries under ``[files]`` that hold for a file or sheet."""
        names = [path.name, f"{path.parent.name}/{path.name}"]
        names = [name.casefold() for name in names + [f"{name}:{sheet}" for name in names if sheet]]
        wanted = {pattern: pattern.replace("\\", "/").casefold() for pattern in self.files}
        return [
            pattern
            for pattern, plain in wanted.items()
            if any(name == plain or fnmatchcase(name, plain) for name in names)
        ]

    def for_file(self, path: Path, sheet: str = "") -> FileSettings:
        """The settings of one file or sheet. Its ``timezone`` is set only by an entry under ``[files]``."""
        fields = {name: getattr(self, name) for name in ReadingSettings.model_fields if name != "timezone"}
        for pattern in self.patterns_for(path, sheet):
            settings = self.files[pattern]
            given = {name: getattr(settings, name) for name in settings.model_fields_set}
            fields |= given | {"columns": fields["columns"] | settings.columns}
        return FileSettings.model_construct(**fields)


def load_config(source: str | Path | SiteConfig | None) -> SiteConfig:
    """The settings in a site file; the defaults for ``None``."""
    if source is None or isinstance(source, SiteConfig):
        return source or SiteConfig()
    path = Path(source)
    if not path.is_file():
        raise InputError(Message("config.no_site_file", file=path))
    return load_toml(path, SiteConfig)


def load_toml(path: Path, model: type[_Model]) -> _Model:
    """The settings in a TOML file, with errors that name the key and the cause."""
    with path.open("rb") as file:
        return parse_toml(file, path, model)


def parse_toml(file: IO[bytes], path: Path, model: type[_Model]) -> _Model:
    """As ``load_toml``, for a file that is open."""
    content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(Message("config.too_large", file=path))
    try:
        return model.model_validate(tomllib.loads(_as_typed(decode(content)[0])))
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        # tomllib tells its faults apart only in words.
        is_twice = re.match("Cannot (overwrite|declare|redefine|mutate)", str(error))
        raise InputError(
            Message("config.set_twice" if is_twice else "config.bad_toml", file=path, cause=str(error))
        ) from error
    except ValidationError as error:
        raise _refusal(error, path) from error


def config_from(table: Any) -> SiteConfig:
    """The settings in a table such as JSON gives, with errors that name the key and the cause."""
    if has_lone_surrogate(table):
        raise InputError(Message("config.broken_character"))
    try:
        return SiteConfig.model_validate(table)
    except ValidationError as error:
        raise _refusal(error) from error


def _as_typed(text: str) -> str:
    """The text without what an editor or a web page slips in: other line ends, hard spaces, split accents."""
    return "\n".join(unicodedata.normalize("NFC", text).replace("\xa0", " ").splitlines())


def _lifted(table: dict[str, Any], found: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A table without the lines of other tables that were pasted under its heading, now in ``found``."""
    rest = {}
    for name, value in table.items():
        if (
            name in found
            and isinstance(value, dict)
            and not value.keys() & ColumnSettings.model_fields.keys()
        ):
            found[name] |= value
        else:
            rest[name] = _lifted(value, found) if isinstance(value, dict) else value
    return rest


def _refusal(error: ValidationError, path: Path | None = None) -> InputError:
    return InputError(Message("config.faults", file=path, faults=[_fault(each) for each in error.errors()]))


def _fault(fault: Any) -> Message:
    """One of pydantic's errors, by its type and context."""
    key, given = fault["loc"], fault["input"]
    if key[:1] == ("columns",) and len(key) > 1 and _keyword(key[1]) in SiteConfig.model_fields:
        return Message("config.misplaced", key=key[1])
    if key == ("version",):
        return Message("config.other_version", version=given)
    is_shown = fault["type"] not in ("value_error", "extra_forbidden") and type(given) in (str, int, float)
    return Message(
        "config.fault", key=key, names=_in_words(key), cause=_cause(fault), given=given if is_shown else None
    )


def _cause(fault: Any) -> Message:
    context = fault.get("ctx", {})
    if fault["type"] == "value_error":
        return Message.of(context["error"].args[0])
    bound = next((context[name] for name in _BOUNDS if name in context), None)
    if bound is not None and (unit := _UNITS.get(fault["loc"][-1])):
        bound = Amount(bound, unit, is_change=True)
    for kind in (fault["type"], fault["type"].partition("_")[0]):
        if f"type_{kind}" in entries("config"):
            return Message(f"config.type_{kind}", bound=bound)
    return Message("config.unusable")


def _in_words(key: tuple[str | int, ...]) -> list[Message]:
    """A key as a page names it: by the user's own names in it, and by its last part."""
    parts = [part for part in key if isinstance(part, str) and part != "[key]"]
    names, outer = [], ""
    while parts:
        part = parts.pop(0)
        if part in _TABLES_OF_NAMES and parts:
            names.append(Message(f"config.of_{part}", name=parts.pop(0)))
        elif not parts:
            known = next((each for each in (f"{outer}_{part}", part) if each in entries("config_keys")), None)
            names.append(Message(f"config_keys.{known}") if known else Message("config.other_key", name=part))
        outer = part
    return names
