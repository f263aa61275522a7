"""The site file, ``site.toml``: what the user knows and the exports do not say."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field


class Settings(BaseModel):
    """A table of the site file. A misspelt key is an error, never ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Location(Settings):
    """Degrees north and east."""

    latitude: float = Field(ge=-90, le=90)
    longitude: float = Field(ge=-180, le=180)


class SiteConfig(Settings):
    """The whole site file."""

    version: Literal[1] = 1
    name: str | None = None
    timezone: str | None = None
    crop: str | None = None
    area_m2: float | None = Field(default=None, gt=0)
    location: Location | None = None
