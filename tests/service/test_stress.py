"""Much at once, and things that are taken away meanwhile."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

from hortcast.service.work import bulletins, steering

WEEK = 168


def test_many_page_loads_hold_only_a_few_records_at_once(without_replays, service, greenhouse, monkeypatch):
    names = [f"house {number}" for number in range(6)]
    for name in names:
        service.send_rows(greenhouse.rows(0, 80).iloc[:, :2], name)
    service.live.settle()
    greenhouse.now = greenhouse.at(81)  # so that nothing that was loaded serves again
    load, loading, most = bulletins.load, [], []

    def counted(*arguments, **options):
        loading.append(1)
        most.append(len(loading))
        threading.Event().wait(0.1)
        site = load(*arguments, **options)
        loading.pop()
        return site

    monkeypatch.setattr(bulletins, "load", counted)
    monkeypatch.setattr(service.live, "tick", lambda: None)
    with ThreadPoolExecutor(12) as pool:
        replies = pool.map(
            service.get, [f"/sites/{name}/{part}" for name in names for part in ("page", "setup")]
        )
        assert {reply.status_code for reply in replies} == {200}
    assert max(most) == 2


def test_readings_go_ahead_of_any_number_of_what_ifs(service, greenhouse, monkeypatch):
    service.send_rows(greenhouse.rows(0, WEEK))
    thinking, release, answer = threading.Semaphore(0), threading.Event(), steering.try_scenarios

    def slow(*arguments, **options):
        thinking.release()
        assert release.wait(60)
        return answer(*arguments, **options)

    monkeypatch.setattr(steering, "try_scenarios", slow)
    with ThreadPoolExecutor(7) as pool:
        question = {"scenarios": {"a": "1 °C cooler"}, "hours": 24}
        asked = [pool.submit(service.post, "/sites/north/what-if", json=question) for _ in range(6)]
        assert thinking.acquire(timeout=60)
        assert thinking.acquire(timeout=60)
        posted = pool.submit(service.send_rows, greenhouse.rows(WEEK, WEEK + 1)).result(30)
        assert (posted.status_code, any(each.done() for each in asked)) == (200, False)
        release.set()
    assert {each.result().status_code for each in asked} == {200}


def test_a_house_that_is_removed_during_advice_is_not_found(service, greenhouse, monkeypatch):
    name, advise = service.post("/demo").json()["site"], steering.advise_on

    def removed_meanwhile(*arguments, **options):
        service.live.delete(name)
        return advise(*arguments, **options)

    monkeypatch.setattr(steering, "advise_on", removed_meanwhile)
    reply = service.post(f"/sites/{name}/advice")
    assert (reply.status_code, reply.json()["codes"]) == (404, ["service.removed_meanwhile"])


@pytest.mark.parametrize(
    ("method", "address", "body"),
    [
        ("POST", "/readings", r'{"time": "2025-01-14T10:00Z", "a\ud800": 1, "temp_air": 20}'),
        ("POST", "/readings", r'[{"time": "2025-01-14T10:00Z", "sensor": "\udc00", "temp_air": 20}]'),
        ("PATCH", "", r'{"name": "\ud800"}'),
        ("PATCH", "", r'{"columns": {"\ud800": "keep"}}'),
        ("POST", "/what-if", r'{"scenarios": {"\ud800": "1 C cooler"}}'),
        ("POST", "/advice", r'{"prices": {"\ud800": 1}}'),
        ("PUT", "/plan", r'[{"time": "2025-01-18T10:00Z", "\ud800": 1}]'),
        ("PUT", "/prices", r'[{"time": "2025-01-18T10:00Z", "\ud800": 1}]'),
    ],
)
def test_a_lone_surrogate_is_refused(service, greenhouse, method, address, body):
    service.send_rows(greenhouse.rows(0, 80).iloc[:, :2])
    for accept in ("application/json", "text/html"):
        headers = {"Content-Type": "application/json", "Accept": accept}
        assert (
            service.request(method, f"/sites/north{address}", content=body, headers=headers).status_code
            == 422
        )


def test_a_page_that_is_still_open_revives_no_removed_house(service, greenhouse):
    replies = [
        service.patch("/sites/north?create=false", json={"crop": "tomato"}),
        service.put("/sites/north?create=false", content="crop = 'tomato'"),
        service.send_rows(greenhouse.rows(0, 2), create=False),
    ]
    assert ([reply.status_code for reply in replies], service.get("/sites").json()) == ([404] * 3, [])


def test_the_simulated_house_keeps_its_settings_when_it_is_made_anew(without_replays, service):
    name = service.post("/demo").json()["site"]
    service.patch(f"/sites/{name}", json={"area_m2": 1234})
    service.post("/demo").raise_for_status()
    assert service.get(f"/sites/{name}").json()["settings"]["area_m2"] == 1234
    assert "Open the simulated house" in service.get("/add").text


def test_each_metric_has_one_unit(service, greenhouse):
    service.send_rows(greenhouse.rows(0, 2 * WEEK))
    service.live.settle()
    score = service.get("/sites/north/forecast/climate").json()["score"]
    errors = {
        family.name: {sample.labels["variable"]: sample.value for sample in family.samples}
        for family in text_string_to_metric_families(service.get("/metrics").text)
        if "mae" in family.name
    }
    units = {"celsius": "temp_air", "percent": "relative_humidity", "ppm": "co2"}
    assert errors == {
        f"hortcast_{figure}_{unit}": {variable: score[variable][figure]}
        for figure in ("mae", "mae_naive")
        for unit, variable in units.items()
    }
