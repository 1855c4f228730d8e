"""How well and how fast `recall` finds facts.

Run: python -m tests.bench.memory [questions|held_out [FACTS [URL]]]
The URL is that of an empty PostgreSQL database; without one the ledger is SQLite.
"""

import asyncio
import random
import re
import sys
import tempfile
import time
from itertools import accumulate
from operator import itemgetter
from pathlib import Path
from statistics import median, quantiles
from types import SimpleNamespace

from athlete.config import Home, Settings
from athlete.events import Bus
from athlete.ledger import Ledger, facts, journal, people, sessions
from athlete.ledger.facts import Fact
from athlete.ledger.people import OWNER
from athlete.memory import exchange
from athlete.memory.recalling import index_past, recall
from athlete.messages import Input, Route

SETS = {
    name: [
        [part.strip() for part in f"{line}|||".split("|")[:4]]
        for line in Path(__file__).with_name(f"memory_{name}.txt").read_text("utf-8").splitlines()
        if line and not line.startswith("#")
    ]
    for name in ("questions", "held_out")
}

# The words that the filler uses most, so that each is in thousands of its facts.
COMMON = "work time project meeting team week day report home like need new office month plan"
COMMON_CHINESE = "工作 时间 项目 会议 公司 每周 今天 报告 家里 喜欢 需要 客户 问题 安排 计划"
COMMON_QUESTIONS = [
    "What time is the project meeting with the team this week?",
    "Do I need a new plan for the work that the team would like to do at the office this month?",
    "What did I say about work?",
    "Is there a day in the week when I like to work from home on the project report?",
    "我今天的工作时间是怎么安排的？",
    "公司每周的项目会议需要我给客户准备什么报告和计划？",
    "我喜欢什么？",
    "这个项目有什么问题需要在今天的会议上和客户说？",
]


def filler(count, lines):
    """Facts of random words, half in each language, with the frequencies of Zipf's law.

    After the common words come those of the labelled facts, scattered among invented ones.
    """
    chance, known = random.Random(1), " ".join(line[0] for line in lines)
    english = sorted(set(re.findall("[a-z]{3,}", known.lower())))
    english += ["".join(chance.choices("bdfgklmnprtaeiou", k=7)) for _ in range(20_000)]
    chinese = sorted(set(re.findall("[一-鿿]{2}", known)))
    characters = sorted({*"".join(chinese), *map(chr, range(0x4E00, 0x5600))})
    chinese += ["".join(chance.choices(characters, k=2)) for _ in range(20_000)]
    languages = []
    for common, rest, gap in ((COMMON, english, " "), (COMMON_CHINESE, chinese, "")):
        words = common.split() + chance.sample(rest, len(rest))
        languages.append((words, [*accumulate(1 / (n + 2) for n in range(len(words)))], gap))
    for number in range(count):
        words, weights, gap = languages[number % 2]
        yield gap.join(chance.choices(words, cum_weights=weights, k=chance.randint(5, 12)))


def add(tx, person, text, replaces=None):
    return facts.add(tx, person, Fact(text, "confirmed", "import", tx.now, replaces=replaces))


def label(tx, lines):
    """Store the labelled facts, and return a turn of the owner's to recall from."""
    people.pair(tx, guest := Route("phone", "guest"), None)
    for fact, _, older, others in lines:
        add(tx, OWNER, fact, (older and add(tx, OWNER, older)) or None)
        if others:
            add(tx, people.account(tx, guest).person_id, others)
    session = sessions.get(tx, sessions.create(tx, OWNER, Path("/")))
    return SimpleNamespace(session=session, journal=journal.Journal())


async def quality(ledger, turn, lines):
    """Whether each question's fact is in the first five, and how many forbidden ones came."""
    forbidden, hits, leaks = {text for line in lines for text in line[2:] if text}, [], 0
    for fact, question, _, _ in filter(itemgetter(1), lines):
        outcome = await recall(ledger, turn, question, None)
        found = re.findall(r"^- #\d+ \(.*?\) (.*)", outcome.text, re.MULTILINE)
        hits.append(fact in found[:5])
        leaks += len(forbidden & set(found))
    return hits, leaks


async def report(ledger, turn, lines, size):
    hits, leaks = await quality(ledger, turn, lines)
    print(
        f"{size}: Recall@5 {sum(hits) / len(hits):.3f} on {len(hits)} questions; "
        f"{leaks} superseded or another person's"
    )
    labelled = [line[1] for line in lines if line[1]]
    for name, questions in (("labelled", labelled), ("common-word", COMMON_QUESTIONS * 10)):
        times, cpu = [], []
        for question in questions:
            started = time.perf_counter(), time.process_time()
            await recall(ledger, turn, question, None)
            times.append((time.perf_counter() - started[0]) * 1000)
            cpu.append((time.process_time() - started[1]) * 1000)
        p95, cpu_p95 = (quantiles(it, n=20)[-1] for it in (times, cpu))
        print(f"  {name}: {median(times):.1f} ms (p95 {p95:.1f}; p95 of CPU {cpu_p95:.1f})")


async def measure(root, name="questions", size=100_000, url=""):
    (home := Home(root)).create()
    ledger, lines, size = Ledger(home, Settings(ledger={"url": url}), Bus()), SETS[name], int(size)
    turn = await ledger.write(label, lines)
    await report(ledger, turn, lines, f"{len(lines)} facts")
    texts = list(filler(size - len(lines), lines))
    for start in range(0, len(texts), 1_000):
        batch = [[Fact(text, "confirmed", "import", 0)] for text in texts[start : start + 1_000]]
        await ledger.write(exchange.store, OWNER, batch)
    await report(ledger, turn, lines, f"{size:,} facts")

    def chat(tx, texts):
        journal.append(tx, sessions.create(tx, OWNER, root), *(Input(it * 5) for it in texts))

    for start in range(0, 10_000, 20):
        await ledger.write(chat, texts[start : start + 20])
    cpu = time.process_time()
    await index_past(ledger)
    print(f"Indexing past messages: {time.process_time() - cpu:.1f} s of CPU, in the background")
    await ledger.write(chat, texts[-99:])  # the most that wait for the index
    await report(ledger, turn, lines, f"and {len(texts[:10_000]):,} past messages")
    ledger.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), *sys.argv[1:]))
