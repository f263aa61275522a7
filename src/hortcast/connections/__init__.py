"""Where readings come from by themselves: a module for each kind, all of the shape in ``base.py``."""

from typing import Any

from pydantic import ValidationError

from hortcast.connections.base import Connection
from hortcast.connections.folder import Folder
from hortcast.connections.home_assistant import HomeAssistant
from hortcast.connections.influxdb import InfluxDB
from hortcast.connections.mqtt import Mqtt
from hortcast.connections.web import Web
from hortcast.errors import InputError
from hortcast.messages import Message

KINDS: dict[str, type[Connection]] = {
    "home_assistant": HomeAssistant,
    "mqtt": Mqtt,
    "folder": Folder,
    "influxdb": InfluxDB,
    "http": Web,
}


def connection_from(settings: dict[str, Any]) -> Connection:
    """The connection that some JSON describes."""
    if (kind := KINDS.get(str(settings.get("kind")))) is None:
        raise InputError(Message("connections.unknown_kind", kinds=list(KINDS)))
    try:
        return kind.model_validate(settings)
    except ValidationError as error:
        fault = error.errors()[0]
        own = fault.get("ctx", {}).get("error")
        why = own.message if isinstance(own, InputError) else None
        raise InputError(
            why or Message("connections.bad_setting", key=str(fault["loc"][0]), cause=fault["msg"])
        ) from None
