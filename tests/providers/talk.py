"""A conversation held straight through the model client, with no loop above it."""

from athlete.events import Text
from athlete.ledger import journal
from athlete.messages import Input, Instructions, Result
from athlete.providers import Prompt, ToolSpec
from tests.fakes.anthropic import FakeAnthropic
from tests.fakes.model import FakeModel, Raw, encoded
from tests.fakes.responses import FakeResponses

FAKES = (FakeModel, FakeResponses, FakeAnthropic)
PNG = b"\x89PNG\r\n\x1a\n"
READ = ToolSpec("read", "Read a file", {"type": "object", "properties": {}, "required": []})


class Talk:
    def __init__(self, fake, client, catalog):
        self.fake = fake
        self.client = client
        self.catalog = catalog
        self.model = catalog.resolve()
        self.entries = [Instructions("Be brief"), Input("Hello")]
        self.tools = [READ]
        self.rewritten = 0
        self.activity = []

    async def step(self, *responses):
        """Store the reply as the journal would, and answer it, so that another step can follow."""
        self.fake.will(*responses)
        prompt = Prompt([*self.entries], self.tools, "session-1", self.rewritten)
        reply = await self.client.complete(self.model, prompt, self.activity.append)
        self.entries.append(journal.decode(journal.encode(reply)))
        self.entries += [Result(it.id, "Done") for it in reply.calls] or [Input("Go on")]
        return reply

    @property
    def streamed(self):
        return "".join(it.delta for it in self.activity if isinstance(it, Text))

    @property
    def sent(self):
        return self.fake.requests[-1]

    @property
    def replies_sent(self):
        return [it for it in self.sent["messages"] if it["role"] == "assistant"]


def events(*items):
    return Raw(encoded(items))


def delta(finish=None, **content):
    return {"choices": [{"delta": content, "finish_reason": finish}]}


def fragment(name=None, arguments=None, **rest):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **rest}])
