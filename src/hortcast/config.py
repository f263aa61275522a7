"""The site file, ``site.toml``: what the user knows and the exports do not say."""

from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hortcast.crop.limits import limits_for


class Settings(BaseModel):
    """A table of the site file. A misspelt key is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Location(Settings):
    """Degrees north and east."""

    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)
    fetch_weather: bool = False  # the user's say-so to send the location to Open-Meteo


class SiteConfig(Settings):
    """The whole site file."""

    version: Literal[1] = 1
    name: str | None = None
    timezone: str | None = None
    crop: str | None = None
    area_m2: float | None = Field(default=None, gt=0)
    location: Location | None = None
    risks: dict[str, dict[str, Any]] = {}

    @model_validator(mode="after")
    def _risks_make_sense(self) -> Self:
        limits_for(self.crop, self.risks)
        return self
