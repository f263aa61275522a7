"""From a name to the concepts in it, by the word lists in ``vocabulary/``."""

import re
import tomllib
import unicodedata
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import resources
from typing import Any

_FOLDER = resources.files("hortcast.ingest.text") / "vocabulary"
_LONGEST_PHRASE = 5  # words
_LONGEST_COMPOUND = 48  # letters
_SHORTEST_STEM = 4  # letters
# In camel case, after the T of a Spanish "Tª", and where Korean follows Latin letters.
_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[Tt])ª|(?<=[A-Za-z])(?=[가-힣])")
# A device's UUID, MAC address or other hexadecimal id is one number, and its letters mean nothing.
_ID = re.compile(
    r"(?<![^\W_])(?:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=[\d:-]*[a-f])(?:[\da-f]{2}[:-]){5,7}[\da-f]{2}"
    r"|(?:0x)?(?=[\da-f]*\d[a-f]|[cf]\d{3})[\da-f]{4,})(?![^\W_])"
)
_TOKEN = re.compile(rf"{_ID.pattern}|co2|\d+(?:[.,]\d+)?|(?:(?!co2)[^\W\d_])+")
_PLAIN_LETTERS = str.maketrans({"ø": "o", "æ": "ae", "œ": "oe"})


@dataclass(frozen=True)
class Word:
    """A word, phrase or part of a compound. It has no concepts if no list knows it."""

    text: str
    concepts: frozenset[str]


@cache
def data_file(name: str) -> dict[str, Any]:
    """The content of a file in ``vocabulary/``."""
    return tomllib.loads((_FOLDER / f"{name}.toml").read_text(encoding="utf-8"))


@cache
def languages() -> list[dict[str, Any]]:
    """Every file in ``vocabulary/`` that lists words."""
    names = sorted(it.name.removesuffix(".toml") for it in _FOLDER.iterdir() if it.name.endswith(".toml"))
    return [data_file(name) for name in names if "words" in data_file(name)]


@cache
def concept_set(name: str) -> frozenset[str]:
    """A list of concepts in ``rules.toml``."""
    return frozenset(data_file("rules")[name].split())


def fold(text: str) -> str:
    """Text without letter case, accents or full-width forms."""
    if text.isascii():
        return text.lower()
    bare = "".join(sign for sign in unicodedata.normalize("NFKD", text) if not unicodedata.combining(sign))
    return unicodedata.normalize("NFC", bare).casefold().translate(_PLAIN_LETTERS)


@lru_cache(maxsize=8192)
def key(text: str) -> str:
    """A name reduced to its letters and digits, for looking it up however it is spelt."""
    return re.sub(r"[\W_]+", "", fold(text))


@lru_cache(maxsize=8192)
def words(text: str) -> tuple[Word, ...]:
    """The words of a name. Phrases are joined, and compounds such as ``kastemperatuur`` are split."""
    text = fold(_BREAK.sub(" ", text))
    tokens = _TOKEN.findall(text)
    found: list[Word] = []
    while tokens:
        for length in range(min(_LONGEST_PHRASE, len(tokens)), 0, -1):
            phrase = "".join(tokens[:length])
            # A lone letter is a class or a side, as in "Prod A cum", and joins only where a list says so.
            lone_letter = length > 1 and any(len(token) == 1 and token.isalpha() for token in tokens[:length])
            if phrase in _lexicon() and (not lone_letter or phrase in _phrases()):
                found.append(Word(phrase, _lexicon()[phrase]))
                break
        else:
            if tokens[0][0].isdigit() or _ID.fullmatch(tokens[0]):
                found.append(Word(tokens[0], frozenset({"number"})))
            else:
                found += _compound(tokens[0], f"{tokens[0]}." in text) or [Word(tokens[0], frozenset())]
        del tokens[:length]
    return tuple(found)


@lru_cache(maxsize=8192)
def concepts(text: str) -> frozenset[str]:
    """Every concept in a name, with ``unknown`` for any word that no list has."""
    return frozenset(concept for word in words(text) for concept in word.concepts or ("unknown",))


@cache
def _lexicon() -> dict[str, frozenset[str]]:
    lexicon: dict[str, frozenset[str]] = {}
    for language in languages():
        for meaning, spellings in language["words"].items():
            for spelling in map(key, spellings.split(",")):
                lexicon[spelling] = lexicon.get(spelling, frozenset()) | frozenset(meaning.split("+"))
    return lexicon


@cache
def _phrases() -> frozenset[str]:
    lists = (spellings for language in languages() for spellings in language["words"].values())
    return frozenset(key(each) for spellings in lists for each in spellings.split(",") if " " in each.strip())


@cache
def _stems() -> dict[str, frozenset[str]]:
    """The beginnings of words, where all that begin so mean the same."""
    stems: dict[str, frozenset[str]] = {}
    for spelling, meaning in _lexicon().items():
        for length in range(_SHORTEST_STEM, 0 if spelling in _phrases() else len(spelling)):
            stem = spelling[:length]
            stems[stem] = meaning if stems.get(stem, meaning) == meaning else frozenset()
    return stems


def _compound(token: str, cut: bool) -> list[Word] | None:
    """The split of a token into the fewest known parts, if any. It may be ``cut`` short, as "Windgeschw." is."""
    if len(token) > _LONGEST_COMPOUND:
        return None
    best: dict[int, list[Word]] = {0: []}
    for end in range(1, len(token) + 1):
        options = []
        for start, before in best.items():
            part = token[start:end]
            meaning = _lexicon().get(part) or (_stems().get(part) if cut and end == len(token) else None)
            # Short function words would make a compound of any string of letters.
            if meaning and (len(part) >= 4 or part in ("min", "max") or not meaning & {"filler", "other"}):
                options.append([*before, Word(part, meaning)])
            elif token[start:] in ("c", "f") and any("temperature" in word.concepts for word in before):
                options.append([*before, Word(part, frozenset())])  # a unit, as in "tempf"
            elif part in ("s", "n", "en") and start > 3:  # as in "Strahlung-s-summe", or a plural
                options.append(before)
        if options:
            best[end] = min(options, key=len)
    return best.get(len(token))
