import json
import logging
from urllib.parse import parse_qs

import pytest
from apprise.plugins import N_MGR

from hortcast.service.routes.recipient_fields import NewRecipient
from hortcast.service.work.notifications import gateways

BOT = "123456789:" + "hidden" * 6
SMS = f"twilio://AC{'a' * 32}:hidden@+15550000001/+15550000002"


@pytest.mark.parametrize(
    ("url", "code"),
    [
        ("syslog://", "other_scheme"),
        ("json://127.0.0.1/hidden", "other_scheme"),
        ("hidden", "other_scheme"),
        (f"tgram://{BOT}/1?template=hidden.txt", "other_parameter"),
        ("mailto://127.0.0.1?from=a@farm.test&to=b@farm.test&bcc=hidden@farm.test", "other_parameter"),
        ("mailto://127.0.0.1?from=a@farm.test&to=b@farm.test,hidden@farm.test", "several_targets"),
        ("ntfy://127.0.0.1/hidden?mode=private, syslog://", "several_targets"),
        ("ntfy://hidden", "ntfy_is_public"),
        ("ntfy://127.0.0.1?mode=private", "no_target"),
        (f"tgram://{BOT}", "no_target"),
        ("tgram://hidden", "unreadable_address"),
    ],
)
def test_an_address_that_is_not_allowed_is_refused_without_being_repeated(refused, url, code):
    with refused(f"recipients.{code}") as caught:
        gateways.checked(url)
    assert "hidden" not in str(caught.value)


def test_apprise_has_every_scheme_that_is_offered():
    assert [scheme for scheme in gateways.SCHEMES if scheme not in N_MGR] == []


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"way": "ntfy", "to": "north"}, {"host": "ntfy.sh", "secure": True, "topics": ["north"]}),
        (
            {"way": "ntfy", "to": "north", "server": "http://127.0.0.1:81", "secret": "tk_secret"},
            {"port": 81, "secure": False, "token": "tk_secret", "auth": "token"},
        ),
        (
            {"way": "mail", "to": "a+b@gmail.com", "secret": "p@ss &?#/%41+word"},
            {"smtp_host": "smtp.gmail.com", "secure_mode": "starttls", "password": "p@ss &?#/%41+word"},
        ),
        (
            {"way": "mail", "to": "a@farm.test", "server": "mail.farm.test", "port": "465", "secret": "x"},
            {"smtp_host": "mail.farm.test", "port": 465, "secure_mode": "ssl", "user": "a@farm.test"},
        ),
        ({"way": "telegram", "secret": BOT, "to": "-1001"}, {"bot_token": BOT, "targets": [(-1001, None)]}),
        ({"way": "slack", "secret": "https://hooks.slack.com/services/T1/B2/c3"}, {"token_c": "c3"}),
        ({"way": "other", "secret": SMS}, {"service_name": "Twilio", "auth_token": "hidden"}),
    ],
)
def test_apprise_reads_the_fields_of_the_page_as_they_were_meant(fields, expected):
    service = gateways._services(NewRecipient(**fields).url())[0]
    assert {name: getattr(service, name) for name in expected} == expected


def test_telegram_slack_and_sms_get_a_growers_words_as_text(loopback, monkeypatch):
    for scheme, server in {"tgram": "notify_url", "slack": "webhook_url", "twilio": "notify_sms_url"}.items():
        monkeypatch.setattr(N_MGR[scheme], server, loopback.address)
    body = "<!channel> " + 30 * "damp " + "https://farm.test/sites/north_1/page"

    def sent(reply, **fields):
        loopback.replies, loopback.requests[:] = [(200, reply)], []
        gateways.send(gateways.checked(NewRecipient(**fields).url()), "north", body)
        return [request.body.decode() for request in loopback.requests]

    wrote_to_the_bot = b'{"ok": true, "result": [{"message": {"from": {"id": 42}}}]}'
    telegram = json.loads(sent(wrote_to_the_bot, way="telegram", secret=BOT)[-1])
    assert (telegram["chat_id"], "&lt;!channel&gt; damp" in telegram["text"]) == (42, True)
    (slack,) = sent(b"ok", way="slack", secret="https://hooks.slack.com/services/T1/B2/c3")
    assert "&lt;!channel&gt; damp" in slack
    parts = [parse_qs(each)["Body"][0] for each in sent(b"{}", way="other", secret=SMS)]
    assert " ".join(parts).split() == ["north", *body.split()]


def test_a_recipient_is_added_mailed_and_removed_and_its_password_is_never_shown(farm, mailbox, caplog):
    caplog.set_level(logging.DEBUG, "")
    service, replies = farm.service, []

    def mail_with(password):
        server = f"mailto://grower:{password}@127.0.0.1:{mailbox.port}"
        farm.tell(url=f"{server}?from=house@farm.test&to=grower@farm.test&mode=insecure", sites=["north"])
        replies.append(service.post("/recipients/grower/briefing"))
        replies.extend(map(service.get, ("/recipients", "/recipients/grower", "/messages")))
        return replies[-4]

    wrong = mail_with("wrong-secret")
    assert (wrong.status_code, "delivery.mail_status" in wrong.json()["codes"]) == (502, True)
    right = mail_with("right-secret").json()
    (mail,) = mailbox.mails
    assert (mail["Subject"], mail["To"]) == (right["title"], "grower@farm.test")
    assert mail.get_content().splitlines() == right["body"].splitlines()
    own_log = [record.getMessage() for record in caplog.records if record.name != "mail.log"]
    assert [text for text in (*own_log, *(reply.text for reply in replies)) if "-secret" in text] == []

    for mistake in ({"sites": ["west"]}, {"sites": []}, {"briefing_at": "5pm"}, {"quiet_from": "22:00"}):
        assert service.put("/recipients/grower", json=mistake).status_code == 422
    assert service.get("/recipients/grower").json()["sites"] == ["north"]
    assert service.delete("/recipients/grower").status_code == 204
    assert service.post("/recipients/grower/briefing").status_code == 404
