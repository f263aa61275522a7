"""A house's bulletin as sensors of Home Assistant: what they are, and what they read."""

import re
import zlib
from typing import Any

from hortcast import __version__
from hortcast.crop.limits import limits_for
from hortcast.evaluation.status import STATES
from hortcast.glossary import FAULT_KINDS
from hortcast.messages import API, Reader
from hortcast.pipeline.bulletin import Bulletin
from hortcast.report.figures import DECIMALS
from hortcast.service.store.database import Entry

EXPIRES_AFTER_S = 900  # without a word from the service
_NO_FAULT = "no_fault"
_TEMPERATURE = {"device_class": "temperature", "unit_of_measurement": "°C"}
_FIGURES = {
    "coolest": _TEMPERATURE,
    "dampest": {"device_class": "humidity", "unit_of_measurement": "%"},
    "warmest": _TEMPERATURE,
    "mean": _TEMPERATURE,
}


class Topics:
    """Those of one service. Home Assistant looks for new sensors under its own prefix."""

    BIRTH = "homeassistant/status"  # where it says that it has started

    def __init__(self, installation: str) -> None:
        self.node = f"hortcast_{installation}"
        self.availability = f"hortcast/{installation}/availability"
        self.every_config = f"homeassistant/sensor/{self.node}/+/config"
        self._installation = installation

    def state(self, entry: Entry) -> str:
        """Where all of a house's readings go, as one JSON object."""
        return f"hortcast/{self._installation}/{entry.id}/state"

    def config(self, entry: Entry, key: str) -> str:
        """Where one sensor is described."""
        return self.every_config.replace("+", f"{entry.id}_{key}")

    @staticmethod
    def site_of(config: str) -> str:
        """The number of the house that a sensor's description is of."""
        return config.split("/")[-2].partition("_")[0]


def configs_of(entry: Entry, topics: Topics) -> dict[str, dict[str, Any]]:
    """By topic, the description of each sensor. A risk has its sensor whether or not it is judged."""
    limits = limits_for(entry.settings.crop, entry.settings.risks) if entry.settings else {}
    sensors: dict[str, dict[str, Any]] = {
        "status": {"name": API("outlets.sensor_status"), "device_class": "enum", "options": STATES},
        "fault": {
            "name": API("outlets.sensor_fault"),
            "device_class": "enum",
            "options": (_NO_FAULT, *FAULT_KINDS),
        },
    }
    sensors |= {key: {"name": API(f"outlets.sensor_{key}")} | kind for key, kind in _FIGURES.items()}
    for name, limit in limits.items():
        title = API("outlets.sensor_risk", label=limit.label)
        sensors[_risk_key(name)] = {"name": title, "unit_of_measurement": "%", "icon": "mdi:sprout"}
    house, state = f"{topics.node}_{entry.id}", topics.state(entry)
    device = {
        "identifiers": [house],
        "name": entry.name,
        "manufacturer": "hortcast",
        "sw_version": __version__,
    }
    return {
        topics.config(entry, key): sensor
        | {
            "unique_id": f"{house}_{key}",
            "device": device,
            "state_topic": state,
            "value_template": f"{{{{ value_json.get('{key}', {{}}).get('value') }}}}",
            "json_attributes_topic": state,
            "json_attributes_template": f"{{{{ value_json.get('{key}', {{}}).get('about', {{}}) | tojson }}}}",
            "availability": [
                {"topic": topics.availability},
                {
                    "topic": state,
                    "value_template": f"{{{{ 'online' if '{key}' in value_json else 'offline' }}}}",
                },
            ],
            "availability_mode": "all",
            "expire_after": EXPIRES_AFTER_S,
        }
        for key, sensor in sensors.items()
    }


def state_in(bulletin: Bulletin) -> dict[str, dict[str, Any]]:
    """By sensor, its ``value`` and more ``about`` it. What is stale or not judged is left out."""
    status = bulletin.status()
    state: dict[str, dict[str, Any]] = {
        "status": {"value": status.state, "about": {"reasons": status.to_dict(Reader("page"))["reasons"]}}
    }
    if not (bulletin.climate and status.is_current):
        return state
    if bulletin.faults or bulletin.climate.faults.watched:
        statements = [Reader("page").words(fault.statement) for fault in bulletin.faults]
        kind = bulletin.faults[0].kind if bulletin.faults else _NO_FAULT
        state["fault"] = {"value": kind, "about": {"statements": statements}}
    for key, extreme in bulletin.tonight.items():
        low, middle, high = (
            round(value, DECIMALS[extreme.variable]) for value in (extreme.low, extreme.middle, extreme.high)
        )
        about = {"low": low, "high": high, "start": extreme.start.isoformat(), "end": extreme.end.isoformat()}
        state[key] = {"value": middle, "about": about}
    for risk in bulletin.climate.risks:
        summary = risk.summary()
        about = {key: summary[key] for key in ("onset", "under_way", "statement")}
        state[_risk_key(risk.name)] = {"value": round(100 * risk.probability), "about": about}
    return state


def _risk_key(name: str) -> str:
    """A grower's own name for a risk may have signs that a topic or a template cannot."""
    is_plain = re.fullmatch(r"[a-z0-9_]{1,40}", name)
    return f"risk_{name}" if is_plain else f"own_risk_{zlib.crc32(name.encode()):08x}"
