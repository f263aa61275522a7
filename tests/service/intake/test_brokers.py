"""Messages through a real mosquitto."""

import pandas as pd
import pytest

TOPIC = "zigbee2mqtt/greenhouse"


@pytest.fixture
def heard(house, broker, until):
    """Return once the service has taken all that was published so far."""
    marks = []

    def heard():
        marks.append(len(marks) + 1)
        broker.publish("mark", marks[-1])
        until(
            lambda: (
                {"mark": str(marks[-1])}.items()
                <= {it["name"]: it["latest"] for it in house.state["found"]}.items()
            )
        )

    return heard


@pytest.fixture
def listen(house, broker, greenhouse):
    greenhouse.now = greenhouse.at(200)
    return lambda *topics, **more: house.connect(
        kind="mqtt", url=broker.url, topics=[*topics, "mark"], **more
    )


def stamped(rows, zone):
    return [
        {"temperature": row.iloc[0], "humidity": row.iloc[1], "battery": 90, "last_seen": time.isoformat()}
        for time, row in rows.tz_localize(zone).iterrows()
    ]


def test_each_senders_messages_are_read_with_their_units(house, broker, greenhouse, listen, heard):
    listen("zigbee2mqtt/+", "esp/#", "tele/+/SENSOR", "v3/#")
    local, utc = greenhouse.now.tz_convert(greenhouse.zone), greenhouse.now
    broker.publish(TOPIC, {"temperature": 20.5, "humidity": 71, "linkquality": 80, "battery": 97})
    broker.publish("esp/sensor/co2/state", "612")
    broker.publish("esp/sensor/co2/state", "nan")
    chip = {"Temperature": 41.0, "Humidity": 88.0}
    broker.publish("tele/outside/SENSOR", {"Time": f"{local:%FT%T}", "AM2301": chip, "TempUnit": "F"})
    uplink = {"decoded_payload": {"solar_radiation": 310}, "f_cnt": 7}
    broker.publish(
        "v3/farm@ttn/devices/mast/up", {"received_at": f"{utc:%FT%T}.123456789Z", "uplink_message": uplink}
    )
    heard()
    assert house.wait(60)["state"] == "ok"
    assert list(house.readings.index) == [utc]
    assert house.site.hourly.iloc[0].drop("mark").to_dict() == pytest.approx(
        {"temp_air": 20.5, "relative_humidity": 71, "co2": 612, "temp_out": 5, "relative_humidity_out": 88}
        | {"radiation": 310}
    )


def test_nothing_is_lost_or_doubled_while_either_side_is_down(
    house, broker, greenhouse, listen, heard, until
):
    listen(TOPIC)
    rows = greenhouse.rows(190, 200).iloc[:, :2]
    messages = stamped(rows, greenhouse.zone)
    for message in messages[:10]:
        broker.publish(TOPIC, message)
    heard()
    house.service.live.intake.close()
    for message in messages[10:30]:
        broker.publish(TOPIC, message)
    house.restart()
    heard()
    broker.kill()
    assert "cannot be reached" in until(lambda: house.state["error"])
    broker.start()
    for message in messages[25:]:
        broker.publish(TOPIC, message)
    heard()
    assert house.wait()["state"] == "ok"
    for column, name in enumerate(["greenhouse temperature (°C)", "greenhouse humidity"]):
        assert (
            house.readings[name].dropna().to_dict()
            == rows.tz_localize(greenhouse.zone).iloc[:, column].to_dict()
        )


def test_a_retained_or_resent_value_never_makes_a_dead_sensor_look_alive(
    house, broker, greenhouse, listen, heard
):
    last = {"temperature": 19.5, "humidity": 80, "linkquality": 60}
    broker.publish(TOPIC, last | {"temperature": 19.0}, retain=True)
    broker.publish("esp/sensor/co2/state", "500", retain=True)
    state = listen(TOPIC, "esp/#")
    assert {it["name"] for it in state["found"]} == {
        "greenhouse temperature (°C)",
        "greenhouse humidity",
        "esp co2",
    }
    broker.publish(TOPIC, last, retain=True)
    heard()
    died = greenhouse.now
    for _ in range(2):
        house.wait(120)
        broker.publish(TOPIC, last, retain=True)  # as Zigbee2MQTT does when it starts
        house.restart()
        heard()
    house.wait()
    readings = house.readings.drop(columns="mark", errors="ignore").dropna(how="all")
    assert readings.to_dict("index") == {
        died: {"greenhouse humidity": 80, "greenhouse temperature (°C)": 19.5}
    }


def test_what_waited_long_without_a_time_is_not_taken_for_now(house, broker, greenhouse, listen, heard):
    listen(TOPIC)
    broker.publish(TOPIC, {"temperature": 19.5, "humidity": 80})
    heard()
    before = greenhouse.now
    house.service.live.intake.close()
    broker.publish(TOPIC, {"temperature": 12.0, "humidity": 95})
    greenhouse.now += pd.Timedelta(hours=6)
    house.restart()
    heard()
    house.wait()
    assert house.readings["greenhouse humidity"].dropna().to_dict() == {before: 80}


def test_only_what_is_ticked_is_stored(house, broker, listen, heard):
    listen("zigbee2mqtt/+", take=["greenhouse temperature (°C)", "mark"])
    for topic in (TOPIC, "zigbee2mqtt/kitchen", "zigbee2mqtt/bridge/state"):
        broker.publish(topic, {"temperature": 19.5, "humidity": 80})
    heard()
    assert len(house.wait()["found"]) == 5
    assert set(house.readings) - {"mark"} == {"greenhouse temperature (°C)"}


def test_a_broker_that_refuses_or_is_none_is_named_at_once(house, broker, loopback):
    def refusal(url):
        return house.put(kind="mqtt", url=url, topics=[TOPIC], username="farm", password="wrong").json()[
            "detail"
        ]

    broker.kill()
    assert "refused" in refusal(broker.url)
    (broker.folder / "mosquitto.conf").write_text(f"listener {broker.port} 127.0.0.1\nuser root\n")
    broker.start()
    assert "not authorized" in refusal(broker.url)
