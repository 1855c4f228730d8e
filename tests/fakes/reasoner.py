"""A Chat Completions server that, like DeepSeek, wants its reasoning back."""

from tests.fakes.model import Fail, FakeModel

MUST_PASS_BACK = "The `reasoning_content` in the thinking mode must be passed back to the API."


class FakeReasoner(FakeModel):
    def problem(self, body):
        replies = [it for it in body["messages"] if it["role"] == "assistant"]
        if not all(it.get("reasoning_content") for it in replies):
            return MUST_PASS_BACK
        return super().problem(body)


def text_only(answer):
    """A `default` that refuses any image."""
    refusal = Fail(400, "unknown variant `image_url`, expected `text`")
    return lambda body: refusal if "image_url" in str(body) else answer
