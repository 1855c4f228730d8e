import asyncio
import io
import re
from contextlib import suppress

import aiohttp
import pytest
from yarl import URL

from athlete.ledger import schedules
from athlete.redaction import PLACEHOLDER
from athlete_hosts.web import api, chat, guard, live, markdown, workflows
from tests.fakes.model import KEY, Say, use
from tests.fakes.server import until


async def status(client, path="/api/summary", method="GET", **headers):
    async with client.request(method, path, headers=headers) as response:
        return response.status


async def test_no_route_answers_without_the_token(dashboard):
    for route in (*api.routes, *chat.routes, *live.routes, *workflows.routes):
        path = re.sub(r"\{(?:\w+:)?(\w+)[^}]*\}", r"\1", route.path)
        assert await status(dashboard.stranger, path, route.method) == 401, path
    for wrong in ("", dashboard.token[:-1], dashboard.token + "x", "令牌"):
        assert await status(dashboard.stranger, Authorization=f"Bearer {wrong}") == 401
    assert await status(dashboard.stranger, f"/api/summary?token={dashboard.token}") == 401
    assert await status(dashboard.client) == 200


async def test_only_its_own_host_and_origin_are_accepted(dashboard):
    client, port = dashboard.client, int(dashboard.url.rpartition(":")[2])
    for host in ("box.example", f"localhost.example:{port}", "192.0.2.1", "[", "a@b:c"):
        assert await status(client, Host=host) == await status(client, "/", Host=host) == 403
    for origin in ("https://box.example", f"http://127.0.0.1:{port + 1}", "null", ""):
        assert await status(client, Origin=origin) == 403
        assert await status(client, "/api/live", Origin=origin) == 403
    assert await status(client, Host="localhost:9000", Origin="http://localhost:9000") == 200

    dashboard.inside.install.env["ATHLETE_DASHBOARD__URL"] = "https://Box.example/"
    await dashboard.start()
    assert await status(dashboard.client, Host="box.example", Origin="https://box.example") == 200
    assert await status(dashboard.client, Host="box.example", Origin="http://box.example") == 403


def test_beyond_loopback_an_address_is_accepted_but_still_no_strangers_name():
    hosts = ("192.0.2.1:8737", "[2001:db8::1]:8737", "box.example:8737")
    assert [guard._is_ours(it, URL(), "0.0.0.0") for it in hosts] == [True, True, False]


async def test_the_page_may_load_only_its_own_files_and_a_download_cannot_run(dashboard, model):
    async with dashboard.stranger.get("/") as page:
        policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and not re.search(r"unsafe|http|\*|data:", policy)

    (dashboard.inside.workspace / "a.html").write_text("<script></script>")
    model.will(use("send_file", path="a.html"), "Sent")
    await dashboard.say(await dashboard.begin(), "send it")
    await dashboard.inside.at_rest()
    async with dashboard.client.get("/api/files/1") as file:
        assert await file.text() == "<script></script>"
    assert file.content_type == "application/octet-stream"
    assert file.headers["Content-Disposition"] == "attachment"
    assert file.headers["Content-Security-Policy"].startswith("sandbox")
    assert "no longer kept" in (await dashboard.ask("GET", "files/2"))["error"]


async def test_what_is_sent_again_under_its_key_happens_once(dashboard, model):
    session, home = await dashboard.begin(), dashboard.inside.install.home
    copies = (dashboard.say(session, "a\r\nb", [("../../x.txt", b"x")], key="k") for _ in range(3))
    await asyncio.gather(*copies)
    await dashboard.inside.at_rest()
    assert len(model.heard()) == 1 and model.heard()[0].endswith("x.txt]\na\nb")
    assert len(list(home.rglob("x.txt"))) == 1

    first, again = [await dashboard.say(session, "/new", key="command") for _ in range(2)]
    assert first["session"] != session and again["reply"] == first["reply"]
    assert dashboard.inside.install.rows("SELECT count(*) FROM sessions") == [(2,)]


async def test_bad_requests_are_explained_and_leave_nothing_behind(dashboard, model):
    dashboard.inside.install.env["ATHLETE_DASHBOARD__UPLOAD_MB"] = "1"
    await dashboard.start()
    session, half = await dashboard.begin(), ("half", b"x" * 500_001)
    broken = {"data": b"--x\r\nno", "headers": {"Content-Type": "multipart/form-data; boundary=x"}}
    for asking, cause in (
        (dashboard.say(session, "", [half, half]), "1 MB"),
        (dashboard.say(session, "", [("a", b"a")] * 21), "20 files"),
        (dashboard.say(session, "x" * 4_000_001), "too long"),
        (dashboard.say(session, " "), "empty"),
        (dashboard.ask("POST", "workflows/1/edit", data=io.BytesIO(bytes(1 << 21))), "too long"),
        (dashboard.say("gone", "hello"), "no session"),
        (dashboard.ask("POST", f"sessions/{session}/messages?key=k", json={}), "multipart"),
        (dashboard.ask("POST", f"sessions/{session}/messages?key=k", **broken), "whole"),
        (dashboard.ask("GET", "sessions?limit=1001"), "1 to 1000"),
        (dashboard.ask("POST", f"approvals/{2**70}/once"), "must be a number"),
    ):
        assert cause in (await asking)["error"]
    home = dashboard.inside.install.home
    assert [*home.rglob("upload-*"), *home.rglob("half"), *model.requests] == []


async def test_thinking_is_pushed_as_it_comes(dashboard, model):
    model.will(Say(thinking=f"Is it {KEY[:-3]}", wait=asyncio.Event()))
    async with dashboard.client.ws_connect("/api/live") as socket:
        await dashboard.say(await dashboard.begin(), "the key?")
        while "Is it" not in (news := await socket.receive_str()):
            pass
    assert PLACEHOLDER in news


@pytest.mark.both_ledgers
async def test_a_draft_holds_no_secret_and_an_idle_page_hears_nothing(dashboard, model):
    model.will(Say(f"It is {KEY[:-3]}", wait=(finish := asyncio.Event())))
    session = await dashboard.begin()
    async with dashboard.client.ws_connect("/api/live") as socket:
        await dashboard.say(session, "the key?")
        while "It is" not in (news := await socket.receive_str()):
            pass
        assert PLACEHOLDER in news
    finish.set()
    await dashboard.inside.at_rest()
    await dashboard.ask("GET", f"sessions/{session}")  # which delivers the answer

    # If a read wrote, each page would have the others ask again, and this would never end.
    reads = [it.path for it in (*api.routes, *chat.routes) if it.method == "GET"]
    async with asyncio.timeout(30), dashboard.client.ws_connect("/api/live") as socket:
        with suppress(TimeoutError):
            while True:
                for path in reads:
                    await status(dashboard.client, path.format(session=session, id=1, turn=1))
                await socket.receive_json(timeout=0.3)


async def test_a_reminder_set_from_a_chat_appears_in_it(dashboard, model):
    model.will(use("schedule", reminder="Stretch", cron="0 9 * * *"), "Set")
    await dashboard.say(session := await dashboard.begin(), "remind me")
    await dashboard.inside.at_rest()
    install = dashboard.inside.install
    await dashboard.inside.athlete._write(lambda tx: schedules.change(tx, 1, next_run=tx.now))
    await dashboard.start(allowed=())  # with a messenger, it would go there
    await until(lambda: install.rows("SELECT 1 FROM outbox WHERE text LIKE '%Stretch'"))

    page = await dashboard.ask("GET", f"sessions/{session}")
    assert page["live"][-1]["text"].endswith("Stretch")
    assert await dashboard.ask("GET", "outbox") == []


async def test_alone_it_runs_chats_and_hears_each_step_of_another_process(install, model):
    install.env["ATHLETE_DASHBOARD__PORT"] = "0"
    process = await install.start("dashboard")
    await process.prints("Ctrl-C")
    url, token = process.out.strip().split("/#token=")
    assert url.startswith("http://127.0.0.1:")
    async with (
        aiohttp.ClientSession(
            f"{url}/api/", headers={"Authorization": f"Bearer {token}"}
        ) as client,
        client.ws_connect("live") as socket,
    ):

        async def shows(session, text):
            while text not in await (await client.get(f"sessions/{session}")).text():
                await socket.receive()

        session = (await (await client.post("sessions")).json())["session"]
        form = aiohttp.FormData({"text": "hello"}, default_to_multipart=True)
        await client.post(f"sessions/{session}/messages?key=1", data=form)
        await shows(session, "Echo")

        search = use("search_files", glob="needle")
        search.wait = asyncio.Event()
        model.will(search, Say(wait=asyncio.Event()))
        await install.start("run", "--name", "other", "look", stdin=asyncio.subprocess.DEVNULL)
        await model.asked(2)
        following = asyncio.create_task(shows("other", "needle"))
        await asyncio.sleep(0.3)  # for the news of its start to pass
        search.wait.set()  # a step in mid-turn, which signals nothing to other processes
        await asyncio.wait_for(following, 30)

    assert (await process.kill(15)).code == 0
    assert token in (install.home / ".env").read_text()
    assert token not in "".join(it.read_text() for it in install.home.glob("logs/*"))


async def test_serve_hosts_it_only_when_asked_and_keeps_the_token_from_its_output(install, model):
    install.env |= {"ATHLETE_DASHBOARD__PORT": "0", "PYTHONVERBOSE": "1"}
    model.will(use("schedule", reminder="Something to serve", cron="0 9 1 1 *"))
    ran, serving = await install.run("run", "hi"), await install.start("serve")
    await serving.prints("Serving schedules")
    unasked = ran.err + (await serving.kill(15)).err
    process = await install.start("serve", "--web")
    await process.prints("Serving dashboard")
    for imported in ("import 'athlete_hosts.web'", "import 'aiohttp.web'"):
        assert imported in process.err and imported not in unasked
    del install.env["PYTHONVERBOSE"]

    url, token = (await install.run("dashboard")).out.strip().split("/#token=")
    await until(lambda: url in process.err)
    assert token not in process.out + process.err
    taken = await install.run("dashboard", "--port", url.rpartition(":")[2])
    assert taken.code == 2 and "dashboard.port" in taken.err


def test_markdown_keeps_its_structure_and_links_only_to_the_web():
    _, _, listed = markdown.tree("3. [a](data:text/html,x) [b](HTTPS://b.example)")
    ol, start, (_, _, unsafe, _, safe) = listed
    assert (ol, start, unsafe) == ("ol", {"start": 3}, ["span", {}, "a", " (data:text/html,x)"])
    assert safe[1]["href"] == "HTTPS://b.example"
