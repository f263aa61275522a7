"""Names of sites, which end up in folders and addresses."""

import re

from hortcast.errors import InputError

_NAME = re.compile(r"[^\W_]([\w -]{0,62}\w)?")


def site_name(name: str) -> str:
    """The name, if it is safe as a folder and as part of an address."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name[:80]!r} cannot be a site's name. Use up to 64 letters, digits, spaces, - and _, "
            "and start and end with a letter or digit."
        )
    return name
