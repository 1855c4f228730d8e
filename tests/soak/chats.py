"""Many chats on both messengers: through kills and outages, and then undisturbed, to find leaks."""

import argparse
import asyncio
import random
import re
import shutil
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from athlete.config import Settings
from athlete.workspace.sandbox import Sandbox
from tests.fakes import weixin
from tests.fakes.model import Fail, FakeModel, Raw, Say, chat_events, encoded
from tests.fakes.server import until
from tests.fakes.telegram import TOKEN, FakeTelegram
from tests.faults.lives import Lives, Nursery, unfinished
from tests.install import Install
from tests.soak.crowd import Chat, ReplayingWeixin, respond

_ROUNDS = 10

# By a kill; or, after too many kills in a row, because the turn was given up.
_CUT_SHORT = """
    SELECT command FROM executions WHERE outcome LIKE 'outcome unknown%'
    UNION ALL SELECT (
        SELECT entry ->> '$.calls' FROM journal WHERE session_id = it.session_id AND id < it.id
        ORDER BY id DESC LIMIT 1
    ) FROM journal it WHERE entry ->> 'text' LIKE 'Cut short.%'
"""


class World(AsyncExitStack):
    """The three services, the people and the server."""

    def __init__(self, nursery, root, chats):
        super().__init__()
        self.model, self.telegram = FakeModel(), FakeTelegram()
        self.weixin = ReplayingWeixin(weixin.FakeCdn())
        self.tally, self.era = Counter(), 0
        self._nursery, self._root, self._count = nursery, root, chats

    async def __aenter__(self):
        for server in (self.model, self.telegram, self.weixin, self.weixin.cdn):
            await self.enter_async_context(server)
        self.model.default = respond
        self._root.mkdir()
        self.install = install = Install(self._root, self.model)
        self.people = [self.telegram.person(1000 + n, "Tess") for n in range(0, self._count, 2)]
        users = [f"user_{n}@im.wechat" for n in range(1, self._count, 2)]
        writers = {it.id: it.says for it in self.people}
        writers |= {it: partial(self.weixin.write, user=it) for it in users}
        self.chats = {
            who: Chat(number, write, self.tally)
            for number, (who, write) in enumerate(writers.items())
        }
        del install.env["ATHLETE_SHELL__SANDBOX"], install.env["ATHLETE_WORKSPACE"]
        install.env |= self.weixin.env | {
            "ATHLETE_TELEGRAM__TOKEN": TOKEN,
            "ATHLETE_TELEGRAM__API_URL": self.telegram.url,
            "ATHLETE_TELEGRAM__ALLOWED_USERS": ",".join(str(it.id) for it in self.people),
            "ATHLETE_WEIXIN__TOKEN": weixin.TOKEN,
            # The first is the owner, whose conversation is on Telegram.
            "ATHLETE_WEIXIN__ALLOWED_USERS": ",".join([weixin.OWNER, *users]),
            "ATHLETE_PROVIDER__CONTEXT_WINDOW": "16000",
        }
        self.lives = Lives(self._nursery, install)
        self.lives.start()
        self.push_async_callback(self.lives.kill)
        self.callback(asyncio.create_task(self._read_the_phones()).cancel)
        await self._furnish()
        return self

    async def _furnish(self):
        """Each person has a workspace of their own, from their first message on."""
        for chat in self.chats.values():
            chat.say("chat")
        await until(lambda: self.tally["turns"] == len(self.chats), 120)
        self.workspaces = [
            Path(it) for (it,) in self.install.rows("SELECT workspace FROM sessions")
        ]
        for folder in self.workspaces:
            (folder / "long.txt").write_text("A line of a tool's output.\n" * 300)
            (folder / "ran.txt").touch()

    async def _read_the_phones(self):
        while True:
            await asyncio.sleep(0.01)
            self.collect()

    def collect(self):
        """Hand over what has arrived, and keep the fakes from remembering all that they saw."""
        for person in self.people:
            for sent in (it for it in person.received if not it.silent):
                self.chats[person.id].hear(sent.text, self.era)
            person.received = [it for it in person.received if it.silent]
            person.drafts.clear()
        for bubble in self.weixin.bubbles:
            self.chats[bubble.user].hear(bubble.text, self.era)
        model = self.model
        for kept in (self.weixin.bubbles, self.weixin.calls, self.telegram.calls):
            kept.clear()
        model.wire.clear(), model.requests.clear()

    async def talk(self, turns, beside=None):
        """For that many turns in all, and for as long as the task `beside` runs."""

        def is_over():
            return self.tally["turns"] >= turns and (not beside or beside.done())

        talking = (chat.talk(is_over) for chat in self.chats.values())
        await asyncio.gather(*talking, *filter(None, [beside]))

    async def come_to_rest(self):
        for _ in range(600):
            await asyncio.sleep(0.5)
            if not (left := self.telegram.updates or unfinished(self.install)):
                return self.collect()
        raise AssertionError(f"never finished: {left[:5]}")

    def check(self):
        ran = Counter(tag for it in self.workspaces for tag in (it / "ran.txt").read_text().split())
        unknown = set(re.findall(r"m\d+", str(self.install.rows(_CUT_SHORT))))
        assert len(unknown) <= self.tally["kill"] * len(self.chats)
        for chat in self.chats.values():
            chat.check(ran, unknown)
        asked = Counter(kind for chat in self.chats.values() for kind in chat.written.values())
        files = "SELECT count(*) FROM outbox WHERE kind = 'file' AND status = 'sent'"
        assert self.install.rows(files) == [(asked["file"],)]
        tasks = "SELECT count(*), count(DISTINCT name) FROM tasks"
        assert self.install.rows(tasks) == [(asked["task"],) * 2]
        breaches = self.model.invalid + self.telegram.invalid + self.weixin.faults
        assert not (faults := self.lives.complaints() + breaches), faults[:3]
        self.tally.update({"commands": ran.total(), "of unknown outcome": len(unknown)})
        print(", ".join(f"{name}: {count:,}" for name, count in self.tally.items()))


async def misbehave(world, turns, kills, chance):
    """As many of each lesser fault as kills, but for outages, which each stall it for seconds."""

    async def go_away(leave, come_back, seconds):
        await leave()
        await asyncio.sleep(seconds)
        world.collect()
        world.era += 1
        await come_back()

    async def be_born():
        world.lives.start()

    async def kill():
        assert world.lives.is_alive, f"it died unasked: {world.lives.complaints()}"
        await go_away(world.lives.kill, be_born, 0.1)

    async def outage():
        server = chance.choice([world.model, world.telegram, world.weixin])
        # One in ten outlasts the retries in place, so that turns are parked.
        await go_away(
            server.stop, server.start, 20 if chance.random() < 0.1 else chance.random() * 3
        )

    async def rate_limit():
        world.model.will(*[Fail(429, headers={"Retry-After": "1"})] * chance.randint(1, 3))
        for method in ("sendMessage", "getUpdates"):
            world.telegram.refuse(method, 429, "Too Many Requests", retry_after=1)
        world.weixin.scripted[chance.choice(["sendmessage", "getupdates"])].append(429)

    async def broken_stream():
        stream = encoded(chat_events(Say("Answering m0, and then the line drops"), size=9)[0])
        world.model.will(Raw(stream[: chance.randrange(len(stream))]))

    faults = [kill, rate_limit, broken_stream] * kills + [outage] * (kills // 4)
    chance.shuffle(faults)
    for due, fault in zip(sorted(chance.randrange(turns) for _ in faults), faults, strict=True):
        while world.tally["turns"] < due:
            await asyncio.sleep(0.01)
        await asyncio.sleep(chance.random() / 5)
        world.tally[fault.__name__] += 1
        await fault()


async def with_faults(world, options):
    for chat in [*world.chats.values()][::2]:
        chat.starts_afresh = False  # and so lives on compaction
    trouble = misbehave(world, options.turns, options.kills, random.Random(options.seed))
    await world.talk(options.turns, asyncio.create_task(trouble))
    await world.come_to_rest()
    world.check()


class Footprint(NamedTuple):
    resident_kib: int
    python_blocks: int
    files: int  # but for connections
    connections: int
    threads: int
    children: int


async def measure(world):
    await world.come_to_rest()
    process, (blocks, objects) = world.lives.process, await world.lives.objects()
    connections = len(process.net_connections("tcp"))
    sizes = process.memory_info().rss >> 10, blocks, process.num_fds() - connections, connections
    return Footprint(*sizes, process.num_threads(), len(process.children(recursive=True))), objects


async def undisturbed(world, options):
    """The first half fills the caches. Over the second, nothing may grow with the turns."""
    print("turns", *Footprint._fields, sep="  ")
    rounds = []
    for number in range(1, _ROUNDS + 1):
        await world.talk(options.turns * number // _ROUNDS)
        rounds.append(await measure(world))
        print(world.tally["turns"], *rounds[-1][0], sep="  ", flush=True)
    world.check()
    (half, then), (last, now) = rounds[_ROUNDS // 2 - 1], rounds[-1]
    print("Most added since half way:", dict((Counter(now) - Counter(then)).most_common(8)))
    assert last.children == 0, "processes are left"
    slack = Footprint(
        resident_kib=half.resident_kib // 20,
        python_blocks=half.python_blocks // 50,
        files=2,
        connections=len(world.chats),  # pools follow how many calls were at once under way
        threads=2,
        children=0,
    )
    for name, before, after, allowed in zip(Footprint._fields, half, last, slack, strict=True):
        assert after <= before + allowed, f"{name} grew from {before:,} to {after:,}"


RUNS = {"faults": with_faults, "leaks": undisturbed}


async def main(options):
    root = Path(tempfile.mkdtemp(prefix="athlete-soak-"))
    print(f"In {root}, which stays if this fails.")
    with Nursery() as nursery:
        for name in [options.only] if options.only else RUNS:
            started = time.monotonic()
            async with (
                asyncio.timeout(options.minutes * 60),
                World(nursery, root / name, options.chats) as world,
            ):
                await RUNS[name](world, options)
            print(f"{name}: passed in {time.monotonic() - started:.0f} s", flush=True)
    shutil.rmtree(root)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000, help="in each of the two runs")
    parser.add_argument("--kills", type=int, help="by default one for each 50 turns")
    parser.add_argument("--chats", type=int, default=40)
    parser.add_argument("--seed", type=int, default=9)
    parser.add_argument("--minutes", type=float, default=90, help="after which a run fails")
    parser.add_argument("--only", choices=RUNS)
    given = parser.parse_args()
    given.kills = given.turns // 50 if given.kills is None else given.kills
    if lack := Sandbox(Settings(), {}).lack:
        parser.error(lack)
    asyncio.run(main(given))
