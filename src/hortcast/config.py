"""The site file, ``site.toml``: what the user knows and the exports do not say."""

import codecs
import difflib
import re
import tomllib
import unicodedata
import zoneinfo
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
    model_validator,
)

from hortcast.crop.limits import ClockHour, limits_for
from hortcast.errors import InputError
from hortcast.glossary import PLAN, QUANTITIES, SQUARE_FOOT, SWITCHED
from hortcast.periods import DAY_HOURS

_Model = TypeVar("_Model", bound=BaseModel)
_MAX_BYTES = 1_000_000
LEGACY_ENCODINGS = ("cp1252", "cp949")
# What a column may say of its rows, in place of holding a quantity.
LABELS = ("compartment", "sensor", "plot", "cultivar", "class")
_OFFSET = re.compile(r"(?:utc|gmt)?\s*([+-])(\d\d?)(?::?([0-5]\d))?")


def decode(content: bytes, encoding: str | None = None) -> tuple[str, str]:
    """Bytes as text, and their encoding: the given one, or else UTF-8, UTF-16, Windows-1252 or Korean."""
    if encoding:
        return content.decode(encoding).removeprefix("\ufeff"), encoding
    known = ["utf_8", "utf_16", *LEGACY_ENCODINGS]
    matches = charset_normalizer.from_bytes(content, steps=1, cp_isolation=known, threshold=1.0)
    # The library would rank Korean above valid UTF-8 that has many accents.
    match = next((each for each in matches if each.encoding == "utf_8"), matches.best())
    if match is None:
        raise UnicodeError("no known encoding fits")
    return str(match), match.encoding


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
    raise InputError(
        f"{text!r} is not a time zone. Give a name such as {example}, or an offset such as UTC+1."
    )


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
        close = ", ".join(difflib.get_close_matches(name, choices, cutoff=0.4) or choices)
        raise ValueError(f"{name!r} is not a quantity. Did you mean one of {close}?")
    return name


def _known_setting(name: str) -> str:
    if name not in PLAN:
        raise ValueError(f"{name!r} is not a setting. Choose from {', '.join(PLAN)}")
    return name


def _known_encoding(name: str) -> str:
    try:
        "a".encode(name)
    except LookupError as error:
        raise ValueError(f'{name!r} is not an encoding. Give one such as "utf-8" or "cp1252".') from error
    return codecs.lookup(name).name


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
            raise ValueError("a key is given twice, in different spellings")
        for key in plain.keys() - cls.model_fields.keys():
            close = difflib.get_close_matches(str(key), cls.model_fields) or cls.model_fields
            raise ValueError(f"there is no key {key!r} here. Did you mean one of {', '.join(close)}?")
        return plain


class Location(Settings):
    """Degrees north and east."""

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

    @model_validator(mode="after")
    def _has_both_rates(self) -> Self:
        if self.peak and self.electricity_per_kwh is None:
            raise ValueError("with a peak rate, give the off-peak one as electricity_per_kwh")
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
                raise ValueError(f"{name} takes no bounds. To leave it as usual, name it in keep")
            least, most = QUANTITIES[name].bounds
            if not least <= low <= high <= most:
                raise ValueError(
                    f"give bounds.{name} as [lowest, highest], from {least:g} to {most:g} {QUANTITIES[name].unit}"
                )
        return self


class Gas(Settings):
    """The boiler's fuel. The default is Dutch natural gas, at its lower heating value of 31.65 MJ/m³."""

    kwh_per_m3: float = Field(default=8.79, gt=1, le=40)
    boiler_efficiency: float = Field(default=0.95, ge=0.3, le=1.11)  # of the lower heating value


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
    ignore: bool = False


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

    @model_validator(mode="before")
    @classmethod
    def _with_pasted_lines(cls, table: Any) -> Any:
        """TOML puts a line that is added at the end into the last [table]. Messages' lines work there too."""
        if not isinstance(table, dict):
            return table
        found: dict[str, dict[str, Any]] = {"columns": {}, "files": {}}
        result = {}
        for name, value in table.items():
            if _keyword(name) == "files" and isinstance(value, dict):  # a file has columns of its own
                result[name] = _lifted(value, {"files": found["files"]})
            else:
                result[name] = _lifted(value, found) if isinstance(value, dict) else value
        for name, lines in found.items():
            spelt = next((each for each in result if _keyword(each) == name), name)
            if lines and isinstance(result.setdefault(spelt, {}), dict):
                result[spelt] = result[spelt] | lines
        return result

    @model_validator(mode="after")
    def _makes_sense(self) -> Self:
        limits_for(self.crop, self.risks)
        if self.area_m2 and self.area_ft2:
            raise ValueError("the floor area is given twice. Keep area_m2 or area_ft2")
        return self

    @property
    def floor_m2(self) -> float | None:
        """The floor area, in whichever unit it was given."""
        return self.area_ft2 * SQUARE_FOOT if self.area_ft2 else self.area_m2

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
        raise InputError(f"{path}: no such site file. `hortcast inspect --write-config` writes one.")
    return load_toml(path, SiteConfig)


def load_toml(path: Path, model: type[_Model]) -> _Model:
    """The settings in a TOML file, with errors that name the key and the cause."""
    with path.open("rb") as file:
        return parse_toml(file, str(path), model)


def parse_toml(file: IO[bytes], where: str, model: type[_Model]) -> _Model:
    """As ``load_toml``, for a file that is open."""
    content = file.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise InputError(f"{where}: too large for a file of settings, whose limit is 1 MB. Is it an export?")
    try:
        return model.model_validate(tomllib.loads(_as_typed(decode(content)[0])))
    except (tomllib.TOMLDecodeError, UnicodeError, RecursionError) as error:
        advice = (
            "That line sets what an earlier line has set: keep one of the two."
            if re.match("Cannot (overwrite|declare|redefine|mutate)", str(error))
            else 'Text goes between straight quotes, as in timezone = "Europe/Amsterdam", '
            "and numbers take a decimal point."
        )
        raise InputError(f"{where}: not valid TOML: {error}. {advice}") from error
    except ValidationError as error:
        raise InputError(f"{where}: {' '.join(map(_explained, error.errors()))}") from error


def config_from(table: Any) -> SiteConfig:
    """The settings in a table such as JSON gives, with errors that name the key and the cause."""
    try:
        return SiteConfig.model_validate(table)
    except ValidationError as error:
        raise InputError(" ".join(map(_explained, error.errors()))) from error


def _as_typed(text: str) -> str:
    """The text without what an editor or a web page slips in: other line ends, hard spaces, split accents."""
    return "\n".join(unicodedata.normalize("NFC", text).replace("\xa0", " ").splitlines())


def _lifted(table: dict[str, Any], found: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A table without the ``columns.`` and ``files.`` lines that were pasted under its heading, now in ``found``."""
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


def _explained(fault: Any) -> str:
    where = ".".join(map(str, fault["loc"]))
    if (
        fault["loc"][:1] == ("columns",)
        and _keyword(fault["loc"][1:2] and fault["loc"][1]) in SiteConfig.model_fields
    ):
        return f"{fault['loc'][1]} stands under [columns]. Move its line above the first [table]."
    if where == "version":
        return f"This file is of version {fault['input']!r}, and this hortcast reads version 1."
    if fault["type"] == "value_error":
        cause = str(fault["ctx"]["error"])
    else:
        cause = fault["msg"] + ("" if fault["type"] == "missing" else f", not {fault['input']!r}")
    return (f"{where}: " if where else "") + cause + ("" if cause.endswith((".", "?")) else ".")
