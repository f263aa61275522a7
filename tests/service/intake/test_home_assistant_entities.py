"""Entities of a real Home Assistant, read with a token that may not write."""

import time

import pandas as pd
import pytest

DEGREES = {"unit_of_measurement": "°C", "device_class": "temperature", "state_class": "measurement"}


@pytest.fixture
def settings(home_assistant):
    return {"kind": "home_assistant", "url": home_assistant.url, "token": home_assistant.token}


@pytest.fixture
def set_state(home_assistant, greenhouse, until):
    """Set one, wait for it to be recorded, and bring the service's clock up to now."""

    def set_state(entity, state, **attributes):
        time.sleep(1 - time.time() % 1)  # readings are kept by the second
        given = home_assistant.admin.post(
            f"/states/{entity}", json={"state": state, "attributes": attributes}
        )
        query = {"filter_entity_id": entity, "significant_changes_only": 0}
        until(
            lambda: (
                given.json()["last_updated"] in home_assistant.admin.get("/history/period", params=query).text
            )
        )
        greenhouse.now = pd.Timestamp.now("UTC")

    return set_state


def test_its_past_comes_from_the_statistics_and_its_present_from_the_states(
    house, home_assistant, settings, set_state, greenhouse, until
):
    entity, means = "sensor.greenhouse_temperature", greenhouse.climate.iloc[: 20 * 96 : 4, 0].tolist()
    hours = pd.date_range(end=pd.Timestamp.now("UTC").floor("h"), periods=len(means) + 2, freq="h")[:-2]
    about = {"mean_type": 1, "has_sum": False, "name": None, "source": "recorder", "statistic_id": entity}
    about |= {"unit_class": "temperature", "unit_of_measurement": "°C"}
    statistics = [{"start": hour.isoformat(), "mean": mean} for hour, mean in zip(hours, means, strict=True)]
    assert home_assistant.ask(type="recorder/import_statistics", metadata=about, stats=statistics)["success"]
    set_state(entity, "21.5", **DEGREES)
    set_state("sensor.kitchen_temperature", "23", **DEGREES)

    found = {it["name"]: it["latest"] for it in house.connect(**settings)["found"]}
    assert (found[entity], house.state["state"]) == ("21.5 °C", "nothing_ticked")
    assert house.connect(**settings, entities=[entity])["state"] == "ok"
    assert house.site.hourly["temp_air"][hours].tolist() == pytest.approx(means)

    set_state(entity, "22.0", **DEGREES)
    house.restart()
    set_state(entity, "unavailable")
    house.wait(120)
    recent = house.readings["greenhouse_temperature (°C)"][hours[-1] :].iloc[1:]
    assert recent.unique().tolist() == [21.5, 22.0]
    assert recent.index[-1] < pd.Timestamp.now("UTC")
    assert not any(made["corrected"] for made in house.imports)


def test_a_thermostat_gives_the_air_and_the_setpoint_and_only_that_is_held_for_long(
    house, settings, set_state
):
    set_state("climate.tunnel", "heat", current_temperature=20.6, temperature=19)
    house.connect(**settings, entities=["climate.tunnel"])
    house.wait(5 * 60)
    hourly = house.site.hourly
    assert hourly["temp_air"].agg(["min", "max"]).tolist() == pytest.approx([20.6, 20.6])
    assert hourly["setpoint_heating"].dropna().unique().tolist() == [19]
    assert house.readings.count().to_dict() == {"tunnel air temperature": 13, "tunnel heating setpoint": 61}


def test_a_wrong_token_or_entity_is_named(house, settings, greenhouse):
    greenhouse.now = pd.Timestamp.now("UTC")
    assert "refused the key" in house.put(**settings | {"token": "wrong"}).json()["detail"]
    assert "sensor.nothing" in house.put(**settings, entities=["sensor.nothing"]).json()["detail"]
