import json
from queue import SimpleQueue

import pytest

from hortcast.connections.broker import client_for
from hortcast.service.work.notifications.announcing import Announcer
from hortcast.service.work.notifications.sensors import EXPIRES_AFTER_S


def described(broker):
    """What the broker holds for Home Assistant about the first house's status."""
    client, found = client_for(broker.url, ""), SimpleQueue()
    client.on_connect = lambda *given: client.subscribe("homeassistant/sensor/+/1_status/config")
    client.on_message = lambda client, data, message: found.put(message.payload)
    client.loop_start()
    try:
        return json.loads(found.get(timeout=30))
    finally:
        client.disconnect()
        client.loop_stop()


def test_the_monitor_is_pinged_each_minute_unless_the_work_is_stuck(farm, loopback, monkeypatch):
    def put():
        return farm.service.put("/messages/monitor", json={"url": loopback.address + "ping-secret"})

    loopback.replies = [(200, b"OK (not found)"), (200, b"OK")]
    assert (put().status_code, farm.service.get("/messages/monitor").status_code) == (422, 404)
    assert put().json()["host"] == "127.0.0.1"
    for _ in range(6):
        farm.wait(20)
    assert len(loopback.requests) == 4
    farm.restart()
    assert len(loopback.requests) == 5
    assert "ping-secret" not in farm.service.get("/messages").text

    monkeypatch.setattr(Announcer, "announce", lambda *given: 1 / 0)
    farm.go(2)
    pings = len(loopback.requests)
    farm.wait(15 * 60)
    assert len(loopback.requests) == pings
    assert "15 minutes behind" in farm.service.get("/messages/monitor").json()["trouble"]


def test_a_broker_that_cannot_be_used_is_not_saved(service, broker, closed_port):
    broker.kill()
    settings = broker.folder / "mosquitto.conf"
    settings.write_text(settings.read_text().replace("allow_anonymous true", "allow_anonymous false"))
    broker.start()
    causes = {
        broker.url: "refused the user name",
        f"127.0.0.1:{closed_port}": "refused the connection",
        "http://127.0.0.1": "mqtt://HOST:PORT",
    }
    for url, cause in causes.items():
        assert cause in service.put("/messages/home-assistant", json={"url": url}).json()["detail"]
    assert service.get("/messages/home-assistant").status_code == 404


def test_a_broker_that_lost_everything_is_told_of_the_sensors_again(service, broker, until):
    def trouble():
        return service.get("/messages/home-assistant").json()["trouble"]

    service.patch("/sites/north", json={"crop": "tomato"})
    service.put("/messages/home-assistant", json={"url": broker.url})
    broker.kill()
    assert "cannot be reached" in until(trouble)
    (broker.folder / "mosquitto.db").unlink(missing_ok=True)
    broker.start()
    until(lambda: not trouble())
    assert described(broker)["device"]["name"] == "north"


@pytest.fixture
def sensors(home_assistant, broker):
    """Has Home Assistant listen to the broker, and gives its sensors of the house `north`."""
    api, log = home_assistant.admin, home_assistant.folder / "log"
    earlier = len(log.read_text())
    flow = api.post("/config/config_entries/flow", json={"handler": "mqtt"}).json()
    form = {"broker": "127.0.0.1", "port": broker.port, "protocol": "5"}
    form["other_settings"] = {"set_client_cert": False, "set_ca_cert": "off"}
    entry = api.post(f"/config/config_entries/flow/{flow['flow_id']}", json=form).json()
    assert "result" in entry, (entry, flow)
    yield lambda: {
        state["entity_id"].removeprefix("sensor.north_"): state
        for state in api.get("/states").json()
        if state["entity_id"].startswith("sensor.north_")
    }
    assert "ERROR" not in log.read_text()[earlier:]
    api.delete(f"/config/config_entries/entry/{entry['result']['entry_id']}")


def test_home_assistant_shows_a_house_until_its_forecast_is_stale(
    farm, broker, home_assistant, sensors, until
):
    def reads(**expected):
        def has_come():
            farm.wait(0)  # the tick, which the service has every 20 seconds
            found = sensors()
            return all(found.get(key, {}).get("state") == value for key, value in expected.items())

        until(has_come, 30)
        return sensors()

    farm.limit('{{ "odd" }}/#', variable="temp_air", below=40, label="Frost")
    reply = farm.service.put("/messages/home-assistant", json={"url": broker.url})
    assert reply.json() == {"host": "127.0.0.1", "trouble": None}
    found = reads(forecast_status="untested", frost_risk="100", co2_depletion_risk="unavailable")
    assert (
        f"cools to about {found['coolest_tonight']['state']} °C" in farm.service.get("/sites/north/page").text
    )
    assert found["frost_risk"]["attributes"]["statement"].startswith("over 95 % chance")

    farm.go(5, is_fed=False)
    reads(forecast_status="stale", frost_risk="unavailable", coolest_tonight="unavailable")
    farm.go(1)
    reads(frost_risk="100")
    # A service that hangs says nothing, and one that is killed leaves only its will.
    assert described(broker)["expire_after"] == EXPIRES_AFTER_S
    link = farm.service.live.messenger.home_assistant._link
    link.client.loop_stop()
    link.client.socket().close()
    reads(forecast_status="unavailable", frost_risk="unavailable")
    farm.restart()
    reads(forecast_status="untested", frost_risk="100")

    farm.limit("botrytis", enabled=False)
    farm.service.patch("/sites/north two", json={"crop": "tomato"})
    reads(botrytis_risk=None, two_forecast_status="failed")
    farm.service.delete("/sites/north two")
    reads(two_forecast_status=None, frost_risk="100")
    assert farm.service.delete("/messages/home-assistant").status_code == 204
    until(lambda: not sensors(), 30)
