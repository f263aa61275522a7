from datetime import datetime

import pandas as pd
import pytest

from hortcast.crop.limits import limits_for
from hortcast.crop.risk import Risk
from hortcast.service.work.notifications.alerts import of_risk
from hortcast.service.work.notifications.news import news_in

LIMITS = limits_for("tomato", {})


class Listener:
    """Hears of one house's risks, hour by hour. Times are such as "2 17" for the second day at 17:00."""

    def __init__(self):
        self.told = {}

    @staticmethod
    def at(text):
        day, hour = map(int, text.split())
        return pd.Timestamp(datetime(2025, 1, day, hour), tz="Europe/Amsterdam")

    def hears(self, now, onset, quiet_until=None, **chances):
        now, about = self.at(now), {"site": "north", "origin": now}
        risks = [
            Risk(name, LIMITS[name], chance, self.at(onset), False, 0) for name, chance in chances.items()
        ]
        news = news_in(
            [of_risk(risk, about, now) for risk in risks],
            self.told,
            int(now.timestamp()),
            is_person=True,
            quiet_until=quiet_until and self.at(quiet_until),
        )
        self.told |= news.told
        return [notice.payload.get("risk", "") + notice.payload["name"] for notice in news.notices]


def test_each_of_many_humid_nights_is_told_once_and_never_in_the_small_hours():
    listener, told = Listener(), []
    for hour in range(14, 14 * 24 + 12):
        day, clock = 1 + hour // 24, hour % 24
        onset = f"{day - (clock < 3)} 22"  # the next night comes into sight while this one lasts
        if listener.hears(f"{day} {clock}", onset, botrytis=0.9, condensation=0.7):
            told.append((day, clock))
    assert told == [(1, 14), *((day, 12) for day in range(2, 15))]


def test_a_wobble_is_one_alert_and_an_end_is_told_once_it_stays_away():
    listener = Listener()
    chances = (0.6, 0.4, 0.6, 0.2, 0.6, 0.2, 0.2, 0.2, 0.2, 0.2, 0.2)
    heard = [listener.hears(f"1 {12 + step}", "1 23", botrytis=each) for step, each in enumerate(chances)]
    assert {step: said for step, said in enumerate(heard) if said} == {0: ["botrytis"], 9: ["botrytisover"]}


def test_a_risk_that_is_no_longer_judged_is_not_called_over():
    listener = Listener()
    listener.hears("1 12", "1 23", botrytis=0.9)
    assert listener.hears("1 20", "1 23", cold=0) == []
    assert listener.told["risk botrytis"].stands


@pytest.mark.parametrize(
    ("risk", "onset", "wakes"),
    [
        ("cold", "2 4", True),
        ("cold", "2 8", True),
        ("heat_stress", "2 10", False),
        ("botrytis", "2 2", False),
    ],
)
def test_only_what_cannot_wait_is_told_in_quiet_hours(risk, onset, wakes):
    listener = Listener()
    by_night = listener.hears("2 1", onset, quiet_until="2 6", **{risk: 0.9})
    on_waking = listener.hears("2 6", onset, **{risk: 0.9})
    assert (by_night, on_waking) == (([risk], []) if wakes else ([], [risk]))


def test_alerts_reach_the_chosen_houses_people_through_quiet_hours_an_outage_and_a_restart(farm, phone):
    def titles():
        return [message["title"] for message in phone.got("north")]

    farm.service.patch("/sites/south", json={"crop": "tomato"})
    every = farm.service.get("/sites/north/risks").json()["risks"]
    farm.service.patch("/sites/north", json={"risks": {risk["name"]: {"enabled": False} for risk in every}})
    farm.tell(url=phone.url, briefing_at=None, quiet_from="22:00", quiet_until="00:30")
    farm.tell("neighbour", url=phone.url, briefing_at=None, sites=["south"])
    farm.limit("mould", variable="relative_humidity", above=10)
    farm.limit("frost", variable="temp_air", below=40)
    assert [(each["title"], each["priority"]) for each in phone.got()] == [
        ("north: Frost, over 95 % chance", "high")
    ]
    farm.restart()
    farm.wait(30 * 60)
    assert titles()[1:] == ["north: Mould, over 95 % chance"]

    phone.replies = [(503, b"")]
    farm.limit("frost", below=-10)
    state = farm.service.get("/recipients/grower").json()
    assert (state["waiting"], "status 503" in state["failure"]["cause"]) == (1, True)
    phone.replies, phone.requests[:] = [(200, b"{}")], []
    farm.restart()
    farm.go(5, is_fed=False)
    assert titles() == ["north: Frost risk is over", "north: Out of date"]
    assert phone.got()[0]["message"].startswith(
        "This could not be delivered when it was written, 4 hours ago."
    )
    farm.go(1)
    assert titles()[2:] == ["north: Watched again"]
    assert farm.service.get("/recipients/grower").json()["failure"] is None
