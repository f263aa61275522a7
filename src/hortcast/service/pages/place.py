"""Where a house stands, and what is fetched for it."""

from starlette.requests import Request

from hortcast.report.page import Section
from hortcast.service.store.database import Entry
from hortcast.service.work.live import Live


def place_sections(request: Request, live: Live, entry: Entry) -> list[Section]:
    """For the page of a house's connections."""
    return []
