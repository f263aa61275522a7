"""Europe's bidding zones for power, by the codes that Energy-Charts has for them."""

import difflib
import re

from hortcast.errors import InputError
from hortcast.messages import Message

# Each zone's Energy Identification Code, by which ENTSO-E knows it.
ZONES = {
    "AT": "10YAT-APG------L",
    "BE": "10YBE----------2",
    "BG": "10YCA-BULGARIA-R",
    "CH": "10YCH-SWISSGRIDZ",
    "CZ": "10YCZ-CEPS-----N",
    "DE-LU": "10Y1001A1001A82H",
    "DK1": "10YDK-1--------W",
    "DK2": "10YDK-2--------M",
    "EE": "10Y1001A1001A39I",
    "ES": "10YES-REE------0",
    "FI": "10YFI-1--------U",
    "FR": "10YFR-RTE------C",
    "GR": "10YGR-HTSO-----Y",
    "HR": "10YHR-HEP------M",
    "HU": "10YHU-MAVIR----U",
    "IE": "10Y1001A1001A59C",
    "IT-Calabria": "10Y1001C--00096J",
    "IT-Centre-North": "10Y1001A1001A70O",
    "IT-Centre-South": "10Y1001A1001A71M",
    "IT-North": "10Y1001A1001A73I",
    "IT-Sardinia": "10Y1001A1001A74G",
    "IT-Sicily": "10Y1001A1001A75E",
    "IT-South": "10Y1001A1001A788",
    "LT": "10YLT-1001A0008Q",
    "LV": "10YLV-1001A00074",
    "ME": "10YCS-CG-TSO---S",
    "MK": "10YMK-MEPSO----8",
    "NL": "10YNL----------L",
    "NO1": "10YNO-1--------2",
    "NO2": "10YNO-2--------T",
    "NO3": "10YNO-3--------J",
    "NO4": "10YNO-4--------9",
    "NO5": "10Y1001A1001A48H",
    "PL": "10YPL-AREA-----S",
    "PT": "10YPT-REN------W",
    "RO": "10YRO-TEL------P",
    "RS": "10YCS-SERBIATSOV",
    "SE1": "10Y1001A1001A44P",
    "SE2": "10Y1001A1001A45N",
    "SE3": "10Y1001A1001A46L",
    "SE4": "10Y1001A1001A47J",
    "SI": "10YSI-ELES-----O",
    "SK": "10YSK-SEPS-----K",
}
# Those that Energy-Charts documents as CC BY 4.0. Each reply states its own licence, which overrules this.
OPEN_ZONES = (
    "AT",
    "BE",
    "CH",
    "CZ",
    "DE-LU",
    "DK1",
    "DK2",
    "FR",
    "HU",
    "IT-North",
    "NL",
    "NO2",
    "PL",
    "SE4",
    "SI",
)


def bidding_zone(text: str) -> str:
    """The proper spelling of a zone's code."""
    by_letters = {_letters(zone): zone for zone in ZONES}
    if (typed := _letters(text)) in by_letters:
        return by_letters[typed]
    close = [each for each in by_letters if typed and each.startswith(typed)] or difflib.get_close_matches(
        typed, by_letters
    )
    raise InputError(
        Message("day_ahead.not_a_zone", name=text[:40], close=[by_letters[it] for it in close] or list(ZONES))
    )


def zone_label(zone: str) -> Message:
    """Its country, and its code."""
    return Message("day_ahead.zone", country=Message(f"countries.{zone[:2].lower()}"), zone=zone)


def _letters(code: str) -> str:
    return re.sub(r"[\s_-]", "", code).casefold()
