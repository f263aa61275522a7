"""The page of messages, in Chromium at the width of a small phone."""

from playwright.sync_api import expect

WIDTH = 360


def test_recipients_and_outlets_are_set_up_with_mistakes_and_removed(
    serve, page, phone, mailbox, broker, closed_port
):
    def open_way(title, name):
        page.click(f"summary:has-text('{title}')")
        form = page.locator(".way[open] form")
        form.get_by_label("A name for this recipient").fill(name)
        return form

    def done(button, words):
        with page.expect_navigation():
            button.click()
        expect(page.locator("#flash")).to_contain_text(words)
        assert "-secret" not in page.content()
        assert page.evaluate("document.documentElement.scrollWidth") <= WIDTH

    server, errors = serve(), []
    for name in ("north", "south"):
        server.patch(f"/sites/{name}", json={"timezone": "Europe/Amsterdam"})
    page.set_viewport_size({"width": WIDTH, "height": 740})
    page.on("pageerror", lambda error: errors.append(error))
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(server.link)
    page.get_by_role("link", name="Messages").click()

    form = open_way("The ntfy app", "My phone")
    form.get_by_label("Topic").fill("topic-secret")
    form.get_by_text("Your own ntfy server").click()
    form.get_by_label("Server").fill(f"http://127.0.0.1:{closed_port}")
    form.get_by_label("Every house").uncheck()
    form.get_by_role("button").click()
    expect(form.locator("output")).to_contain_text("Tick at least one house")
    form.get_by_label("south").check()
    form.get_by_role("button").click()
    expect(form.locator("output")).to_contain_text("nothing was saved. The server refused the connection")
    form.get_by_label("Server").fill(phone.address)
    done(form.get_by_role("button"), "Added")
    (message,) = phone.got("Briefing for south")
    assert message["topic"] == "topic-secret"
    assert message["message"].endswith(f"{server.base_url}sites/south/page")

    form = open_way("Mail", "Office")
    form.get_by_text("Mail server", exact=True).click()
    for label, text in {"Send to": "grower@farm.test", "Server": "127.0.0.1", "Port": mailbox.port}.items():
        form.get_by_label(label, exact=True).fill(str(text))
    form.get_by_label("Password").fill("right-secret")
    form.get_by_role("button").click()
    expect(form.locator("output")).to_contain_text("No secure connection")
    form.get_by_label("no encryption").check()
    done(form.get_by_role("button"), "Added")
    assert [mail["Subject"].partition(",")[0] for mail in mailbox.mails] == ["Briefing for 2 houses"]

    card = page.locator(".recipient", has_text="My phone")
    card.get_by_text("Change or remove", exact=True).click()
    card.get_by_label("Daily briefing at").fill("06:30")
    done(card.get_by_role("button", name="Save"), "Saved")
    saved = server.get("/recipients/My phone").json()
    assert saved == saved | {"briefing_at": "06:30", "sites": ["south"], "quiet_from": "22:00"}
    done(card.get_by_role("button", name="Send a briefing now"), "was sent")

    page.get_by_text("Set up a monitor").click()
    page.get_by_label("Address to ping").fill(f"{phone.address}ping-secret")
    done(page.get_by_role("button", name="Try it, and save"), "took a ping")
    page.get_by_text("Show them in Home Assistant").click()
    page.get_by_label("Broker").fill(broker.url)
    done(page.get_by_role("button", name="Try it, and save"), "Each house appears")
    expect(page.get_by_text("cannot be reached")).to_have_count(0)

    card.get_by_text("Change or remove", exact=True).click()
    done(card.get_by_role("button", name="Remove"), "no more messages")
    done(page.get_by_role("button", name="Stop the pings"), "no longer pinged")
    done(page.get_by_role("button", name="Remove the sensors"), "no longer published")
    assert ([each["id"] for each in server.get("/recipients").json()], errors) == (["Office"], [])
