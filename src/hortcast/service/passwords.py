"""Passwords, which are hashed slowly, and the random secrets that need no such care."""

import hashlib
import secrets
import unicodedata

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from hortcast.errors import InputError
from hortcast.messages import Message

SHORTEST, LONGEST = 10, 256  # characters of a password
_HASHER = PasswordHasher()  # Argon2id with 64 MiB, as RFC 9106 recommends where memory is scarce


def hash_of(password: str, again: str) -> str:
    """The hash of a new password, which was typed twice."""
    if not SHORTEST <= len(password) <= LONGEST:
        raise InputError(Message("people.password_length", shortest=SHORTEST, longest=LONGEST))
    if password != again:
        raise InputError(Message("people.passwords_differ"))
    return _HASHER.hash(_as_bytes(password))


def matches(hashed: str | None, password: str) -> bool:
    """Whether it is the password with that hash. Without a hash it takes as long, so the time gives no name away."""
    if hashed is None:
        _HASHER.hash(_as_bytes(password))
        return False
    try:
        return _HASHER.verify(hashed, _as_bytes(password))
    except (VerificationError, InvalidHashError):
        return False


def new_secret() -> str:
    """For a cookie, a token or a link. Letters and digits only, so that no chat app cuts it short."""
    return secrets.token_hex(24)


def digest(secret: str) -> bytes:
    """What is stored of such a secret."""
    return hashlib.sha256(_as_bytes(secret)).digest()


def _as_bytes(text: str) -> bytes:
    """Keyboards differ in how they compose an accented letter."""
    return unicodedata.normalize("NFKC", text).encode(errors="replace")
