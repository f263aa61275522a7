"""A client of an MQTT broker, from its address."""

from urllib.parse import unquote, urlsplit

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

PORTS = {"mqtt": 1883, "mqtts": 8883}
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 1, 15  # between attempts to connect


def client_for(
    url: str,
    client_id: str,
    *,
    username: str | None = None,
    password: str | None = None,
    clean_session: bool = True,
) -> Client:
    """One that connects, and goes on reconnecting, once its loop is started. ``mqtts://`` checks the certificate."""
    address = urlsplit(url)
    client = Client(CallbackAPIVersion.VERSION2, client_id, clean_session)
    if user := username or unquote(address.username or ""):
        client.username_pw_set(user, password or unquote(address.password or ""))
    if address.scheme == "mqtts":
        client.tls_set()
    client.reconnect_delay_set(_FIRST_PAUSE_S, _LONGEST_PAUSE_S)
    client.connect_async(address.hostname or "", address.port or PORTS[address.scheme])
    return client
