"""Names of sites, which end up in folders and addresses."""

import re
import unicodedata

from hortcast.errors import InputError
from hortcast.messages import Message

_NAME = re.compile(r"[^\W_]([\w -]{0,62}\w)?")
_JOINERS = "\u200c\u200d"  # which Persian and Indic scripts spell with


def site_name(name: str) -> str:
    """The name, if it is safe as a folder and as part of an address."""
    # Hindi and Thai write their vowels as marks, which Python does not count as letters.
    is_mark = [unicodedata.category(sign).startswith("M") or sign in _JOINERS for sign in name]
    letters = "".join(
        "a" if mark and place else sign for place, (sign, mark) in enumerate(zip(name, is_mark, strict=True))
    )
    if not _NAME.fullmatch(letters):
        raise InputError(Message("storage.bad_site_name", name=name[:80]))
    return unicodedata.normalize("NFC", name) if any(is_mark) else name


def as_site_name(text: str) -> str:
    """Any text as a site's name, with spaces for the signs that one cannot have."""
    return re.sub(r"(?:[^\w-]| )+", " ", unicodedata.normalize("NFC", text))[:64].strip(" _-") or "greenhouse"
