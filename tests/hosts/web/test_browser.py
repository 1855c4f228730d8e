import asyncio
from pathlib import Path

from playwright.async_api import expect

from athlete.ledger import journal
from athlete.messages import Input, Reply
from tests.fakes.model import Say, use
from tests.fakes.server import until
from tests.team import Team

HOSTILE = "<img src=/planted onerror=alert(1)><script>alert(2)</script>"


async def write(page, text):
    await page.get_by_label("Message").fill(text)
    await page.keyboard.press("Enter")


async def visit(page, view):
    await page.get_by_role("navigation").get_by_role("link", name=view).click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def test_a_chat_streams_takes_and_gives_files_and_shows_all_text_as_text(
    page, dashboard, model
):
    assert dashboard.token not in page.url
    assert await page.context.cookies() == []
    fetched = []
    page.on("request", lambda it: fetched.append(it.url))
    (dashboard.inside.workspace / "page.html").write_text(HOSTILE)
    answer = f"**Bold** ![chart]({dashboard.url}/planted) [go](javascript:alert(3)) {HOSTILE}"
    model.will(use("send_file", path="page.html"), Say(answer, wait=(finish := asyncio.Event())))

    upload = {"name": "账单.csv", "mimeType": "text/csv", "buffer": b"a,b"}
    await page.locator("[type=file]").set_input_files(upload)
    await write(page, HOSTILE)
    await expect(page.locator(".answer strong")).to_have_text("Bold")  # while it is unfinished
    finish.set()
    await expect(page.locator(".answer:not([aria-hidden])")).to_contain_text(HOSTILE)

    await expect(page.locator(".answer")).to_have_count(1)
    await expect(page.locator(".bubble")).to_contain_text(HOSTILE)
    assert await page.locator("main :is(img, script, a[href^=javascript])").count() == 0
    assert [it for it in fetched if "planted" in it or not it.startswith(dashboard.url)] == []
    (attached,) = dashboard.inside.install.home.glob("sessions/*/attachments/*/账单.csv")
    assert attached.read_bytes() == b"a,b" and str(attached) in "".join(model.heard())
    async with page.expect_download() as download:
        await button(page, "page.html").click()
    assert Path(await (await download.value).path()).read_text() == HOSTILE


async def test_a_page_outlasts_a_restart_and_a_message_sent_again_is_stored_once(
    page, dashboard, model
):
    async def lose_the_answer(route):
        await route.fetch()
        await route.abort()

    model.will(Say("Half", wait=asyncio.Event()), "Carried on")
    await page.route("**/messages?*", lose_the_answer, times=1)
    await write(page, "pay the bill")
    await expect(page.get_by_text("Half")).to_be_visible()

    await dashboard.close()
    await expect(page.get_by_text("Reconnecting")).to_be_visible()
    await write(page, "and file it")
    await expect(page.get_by_text("Not sent yet")).to_be_visible()
    await dashboard.start()

    await expect(page.get_by_text("Carried on")).to_be_visible()
    await until(lambda: "and file it" in "".join(model.heard()))
    await expect(page.locator(".bubble")).to_have_text(["pay the bill", "and file it"])
    await expect(page.get_by_text("Reconnecting")).to_be_hidden()


async def test_work_from_a_messenger_is_followed_and_decided_live(page, dashboard, model):
    inside, team = dashboard.inside, Team(model)
    inside.install.env["ATHLETE_TEAM__CHECK_ATTEMPTS"] = "1"
    await dashboard.start()
    await visit(page, "Approvals")
    await expect(page.get_by_text("Nothing is waiting")).to_be_visible()
    team.delegates(
        {"name": "build", "check": "echo broke; false"}, {"name": "ship", "after": ["build"]}
    )
    await inside.say("release it")
    await expect(page).to_have_title("(1) Approvals · Athlete")
    await button(page, "Approve").click()

    await visit(page, "Tasks")
    await expect(page.locator(".node")).to_have_text(["buildFailed", "shipBlocked"])
    await expect(page.locator(".graph path")).to_have_count(1)
    await expect(page.get_by_text("it needs build, which is failed")).to_be_visible()
    await page.locator(".node").first.click()
    await expect(page.locator(".output")).to_contain_text("$ echo broke; false\nbroke")

    await visit(page, "Jobs")
    await page.locator("main.jobs summary").click()
    await expect(page.locator(".output")).to_have_text("$ echo broke; false\nbroke")

    await inside.channel.bury(letter := await inside.channel.next_delivery("owner"), "It bounced")
    await visit(page, "Outbox")
    await button(page, "Retry").click()
    await expect(button(page, "Retry")).to_be_hidden()
    assert (await inside.channel.next_delivery("owner")).id == letter.id


async def test_every_view_fits_a_phone_and_opens_by_keyboard(page, dashboard, model):
    model.will(
        use("schedule", reminder="Water the plants", cron="0 9 * * *"),
        use("remember", text="Likes oolong", quote="I like oolong"),
        use("write_file", path="notes", content="x" * 300),
        "Noted",
    )
    await page.set_viewport_size({"width": 360, "height": 640})
    await write(page, "I like oolong")
    delivered = "SELECT 1 FROM outbox WHERE kind = 'answer' AND status = 'sent'"
    await until(lambda: dashboard.inside.install.rows(delivered))
    await page.keyboard.press("Escape")

    spills = "[...document.querySelectorAll('body, main > *')].some(it => it.scrollWidth > 360)"
    shown = ["delegates", "Nothing is", "I like oolong", "Commands", "delivered", "Water", "oolong"]
    for key, text in zip("234567891", [*shown, "test-model", "Noted"], strict=True):
        await page.keyboard.press(key)
        await expect(page.locator("main")).to_contain_text(text)
        assert not await page.evaluate(spills), text

    await visit(page, "Sessions")
    await page.get_by_role("link", name="I like oolong").click()
    await page.get_by_role("link", name="Changes").click()
    await expect(page.locator(".patch .added")).to_have_text("+" + "x" * 300)
    for key, action in (("7", "Cancel"), ("8", "Forget")):
        await page.keyboard.press(key)
        await expect(button(page, action)).to_be_visible()
        assert await page.locator(".note").count() == 0
        await button(page, action).click()
        await expect(page.locator(".empty")).to_be_visible()
        await expect(page.locator(".note")).to_be_visible()


async def test_a_long_session_comes_in_pages_and_new_text_leaves_the_reader_in_place(
    page, dashboard
):
    session = await dashboard.begin()
    said = [it for n in range(500) for it in (Input(f"[now]\nasked {n}"), Reply(f"told {n}"))]
    await dashboard.inside.athlete._write(journal.append, session, *said)
    await page.goto(f"{dashboard.url}/#/chat/{session}")
    await expect(page.get_by_text("told 499")).to_be_in_viewport()
    await expect(page.locator("article")).to_have_count(60)

    await button(page, "Show earlier").click()
    await expect(page.locator("article")).to_have_count(120)
    await dashboard.say(session, "one more")
    await expect(page.locator("article")).to_have_count(122)
    await expect(page.get_by_text("asked 470")).to_be_in_viewport()


async def test_a_wrong_token_leads_to_the_door_which_speaks_the_owners_language(page, dashboard):
    dashboard.inside.install.env["ATHLETE_LANGUAGE"] = "zh"
    await dashboard.start()
    await page.goto(f"{dashboard.url}/?#token=wrong")
    await expect(page.get_by_role("alert")).to_have_text("令牌不正确。")
    await page.get_by_label("链接或令牌").fill(f"{dashboard.url}/#token={dashboard.token}")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("heading", name="新对话")).to_be_visible()
