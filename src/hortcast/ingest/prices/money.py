"""The currency and the amount of energy that a heading, a title or a cell gives a price in."""

import re
from functools import cache, lru_cache

from hortcast.ingest.text.words import data_file, fold

# Words that a currency is glued to, as in "spotpricedkk" and "EURct/kWh".
_GLUE = re.compile(r"(?i)[km]wh|per(?=[km]wh)|price|prijs|preis|pris|eur(?=ct)|euro(?=cent)")
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{3})(?=[A-Z][a-z])|_")
_DUTCH_PER = re.compile(r"((?:prijs|tarief|kosten|eur|€).*)\bp ?/|\bp ?/(?=.*(?:eur|€))")  # and not pence
_KWH_IN = {"k": 1, "m": 1000}


def currencies(text: str) -> dict[str, frozenset[str]]:
    """Each code or sign of money in a text, and the currencies that it may stand for."""
    plain, spellings = _plain(text), _spellings("signs") | _spellings("hundredths")
    found = {match[0]: codes for sign, codes in spellings.items() if (match := sign.search(plain))}
    named = {code: frozenset({code}) for code in data_file("prices")["codes"].split()}
    return {word: named[word] for word in re.findall("[A-Z]+", plain.upper()) if word in named} | found


def foreign(text: str, currency: str) -> str | None:
    """Money in a text that cannot be the ``currency``, which may itself be a sign."""
    own = frozenset().union(*currencies(currency).values())
    return next((written for written, codes in currencies(text).items() if not codes & own), None)


def is_in_hundredths(text: str) -> bool:
    """Whether it names cents, pence, öre or the like."""
    return any(sign.search(_plain(text)) for sign in _spellings("hundredths"))


def kwh_priced(text: str) -> int | None:
    """How many kWh a price is for, if the text says one thing. A volume in MWh may stand beside a price a kWh."""
    plain = _plain(text)
    named = set(re.findall(r"(?:/|per|pro) *([km])wh", plain) or re.findall("([km])wh", plain))
    return _KWH_IN[named.pop()] if len(named) == 1 else None


@lru_cache(maxsize=1024)
def _plain(text: str) -> str:
    apart = _GLUE.sub(lambda word: f" {word[0].lower()} ", text.replace("GBp", "pence"))
    return _DUTCH_PER.sub(r"\1/", fold(_CAMEL.sub(" ", apart)))


@cache
def _spellings(kind: str) -> dict[re.Pattern[str], frozenset[str]]:
    """A name must stand apart from other letters; a sign need not."""
    return {
        re.compile(rf"(?:(?<![^\W\d])|(?=\W))(?:{spelling})(?:(?![^\W\d])|(?<=\W))"): frozenset(codes.split())
        for spelling, codes in data_file("prices")[kind].items()
    }
