"""A scripted lead and its scripted workers, told apart by what each request holds."""

import asyncio
from collections import defaultdict

from tests.fakes.model import Say, text_of, use


class Team:
    """`will(who, ...)` queues responses for "lead", or for the worker whose brief starts so.

    With none queued, the lead repeats the news it was given and a worker reports its name.
    """

    def __init__(self, model):
        self.queues = defaultdict(list)
        self.requests = defaultdict(list)
        model.default = self._respond

    def will(self, who, *responses):
        self.queues[who].extend(responses)

    def delegates(self, *tasks):
        declared = [{"brief": task["name"]} | task for task in tasks]
        self.will("lead", use("delegate", tasks=declared), "Started")

    def heard(self, who, role="user"):
        return [text_of(it) for it in self.requests[who][-1]["messages"] if it["role"] == role]

    def tools(self, who):
        return {it["function"]["name"] for it in self.requests[who][-1]["tools"]}

    def _respond(self, request):
        system, first, *_ = messages = request["messages"]
        who = text_of(first).split()[0] if "You are a worker" in text_of(system) else "lead"
        self.requests[who].append(request)
        if self.queues[who]:
            response = self.queues[who].pop(0)
            return response(request) if callable(response) else response
        if who != "lead":
            return f"Report of {who}"
        last = max((n for n, it in enumerate(messages) if it["role"] == "assistant"), default=0)
        return "News: " + "\n".join(map(text_of, messages[last + 1 :]))


def held(text="Late"):
    """A response that waits for `wait.set()`."""
    return Say(text, wait=asyncio.Event())


async def told_of(inside, text):
    while text not in (heard := await inside.hears()):
        pass
    return heard


async def board(inside):
    return {task["title"]: task for task in await inside.athlete.tasks()}
