"""Where a house stands, and what is fetched for it."""

from starlette.requests import Request

from hortcast.ingest.prices.day_ahead import published_until
from hortcast.messages import Message
from hortcast.quality.bidding_zones import OPEN_ZONES, ZONES, zone_label
from hortcast.report.page import Block, Note, Part, Section
from hortcast.service.access import actor_of
from hortcast.service.store import feeds, zone_prices
from hortcast.service.store.database import Entry
from hortcast.service.work.live import Live
from hortcast.weather.fetched import Fetched
from hortcast.weather.open_meteo import Found, Place, is_paid


def place_sections(request: Request, live: Live, entry: Entry) -> list[Section]:
    """For the page of a house's connections."""
    if entry.settings is None:
        return []
    actor, location, zone = actor_of(request), entry.config.location, entry.config.prices.fetch_zone
    weather, prices = _weather_blocks(live, entry), _price_blocks(live, entry)
    if actor.may("change", entry.name):
        place = Place.of(location)
        turn = place and feeds.turn(live.store, "weather", place)
        values = {"location": location, "is_on": bool(place), "has_failed": bool(turn and turn.failure)}
        weather.append(Part("place.html", values | {"is_paid": is_paid()}))
        groups = {
            Message("place.open_zones"): _labelled(set(OPEN_ZONES)),
            Message("place.token_zones"): _labelled(ZONES.keys() - OPEN_ZONES),
        }
        prices.append(Part("price-zone.html", {"zone": zone, "groups": groups}))
    if actor.may("administer"):
        has_token = zone_prices.token(live.store) is not None
        is_needed = bool(zone and zone not in OPEN_ZONES and live.fetching.prices.failure(entry))
        prices.append(Part("entsoe-token.html", {"has_token": has_token, "is_needed": is_needed}))
    return [Section(Message("place.weather"), weather), Section(Message("place.prices"), prices)]


def found_blocks(name: str, found: list[Found]) -> list[Block]:
    """A button for each place that a search gave."""
    return (
        [Part("places.html", {"found": found})] if found else [Note(Message("place.none_found", name=name))]
    )


def _weather_blocks(live: Live, entry: Entry) -> list[Block]:
    location = entry.config.location
    if location is None or (place := Place.of(location)) is None:
        return [Message("place.weather_is_off")]
    blocks: list[Block] = [Message("place.fetched_for", name=location.name, degrees=place.replace(",", ", "))]
    turn, history = (feeds.turn(live.store, kind, place) for kind in ("weather", "history"))
    clock = entry.timezone or "UTC"
    if turn is None:
        blocks.append(Message("place.not_come_yet"))
    elif turn.failure:
        serves = turn.fetched_at if Fetched(at=turn.fetched_at).is_useful(live.clock()) else None
        times = {"due": turn.due_at.tz_convert(clock), "serves": serves and serves.tz_convert(clock)}
        blocks.append(Note(Message("place.weather_failed", reason=turn.failure, **times)))
    elif turn.fetched_at:
        blocks.append(Message("place.last_came", time=turn.fetched_at.tz_convert(clock)))
    if history and history.failure:
        blocks.append(Note(Message("weather.no_history", reason=history.failure)))
    return [*blocks, Message("weather.credit")]


def _price_blocks(live: Live, entry: Entry) -> list[Block]:
    if (zone := entry.config.prices.fetch_zone) is None:
        return [Message("place.prices_are_off")]
    fetched, failure = live.fetching.prices.of(entry), live.fetching.prices.failure(entry)
    blocks: list[Block] = [Message("place.fetched_for_zone", zone=zone_label(zone))]
    if fetched:
        until = fetched.until.tz_convert(entry.timezone or "UTC")
        is_late = not fetched.reaches(published_until(live.clock()))
        blocks.append(Message("place.known_until", time=until, is_late=is_late))
    if failure:
        blocks.append(Note(failure))
    elif not fetched:
        blocks.append(Message("place.not_come_yet"))
    surcharge = None if entry.config.prices.surcharge_per_kwh else Message("place.no_surcharge")
    return [*blocks, surcharge, fetched.credit] if fetched else blocks


def _labelled(zones: set[str]) -> list[tuple[str, Message]]:
    return sorted(((zone, zone_label(zone)) for zone in zones), key=lambda pair: pair[1])
