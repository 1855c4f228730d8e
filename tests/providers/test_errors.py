"""What each provider's way of failing means."""

import pytest

from athlete.providers import Denied, Malformed, ModelError, Overflow, Transient
from tests.fakes.model import KEY, Fail, Raw
from tests.providers.talk import events


def error(status, message="No", **fields):
    return Fail(status, body={"error": {"message": message, **fields}})


def gemini(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "26s"}]
    said = {"code": 429, "message": "You exceeded your current quota", "details": details}
    return Fail(429, body=[{"error": said}])


@pytest.fixture
def failure_of(talk_to):
    async def failure_of(response, **given):
        talk = await talk_to(**given)
        with pytest.raises(ModelError) as failure:
            await talk.step(response)
        assert len(talk.fake.requests) == 1
        return failure.value

    return failure_of


@pytest.mark.parametrize(
    ("response", "limit"),
    [
        (error(400, code="context_length_exceeded"), None),
        (error(400, "Your input exceeds the context window of this model"), None),
        (error(400, "This model's maximum context length is 32768 tokens. You sent 40000"), 32768),
        (error(400, "prompt is too long: 210000 tokens > 200000 maximum"), 200000),
        (error(413, type="request_too_large"), None),
        (
            error(
                400, "input token count (9999) exceeds the maximum number of tokens allowed (8192)"
            ),
            8192,
        ),
        (error(400, type="exceed_context_size_error", n_prompt_tokens=5000, n_ctx=4096), 4096),
        (error(500, "the request exceeds the available context size"), None),
        (error(400, "tokens to keep is greater than the context length"), None),
        (error(400, "Your request exceeded model token limit: 262144"), 262144),
        (error(400, "invalid params, context window exceeds limit"), None),
        (error(400, "This model's maximum prompt length is 131072 but"), 131072),
        (error(400, "Please reduce the length of the messages"), None),
        (error(400, "Prompt exceeds max length"), None),
        (error(400, "输入超过最大长度"), None),
    ],
)
async def test_an_overflow_is_recognised_with_its_limit(failure_of, response, limit):
    failure = await failure_of(response)
    assert isinstance(failure, Overflow)
    assert failure.limit == limit


@pytest.mark.parametrize(
    "response",
    [
        error(402),
        error(429, code="insufficient_quota"),
        error(429, code="project_spend_limit_exceeded"),
        error(400, "Your credit balance is too low"),
        error(400, "You have reached your specified API usage limits"),
        error(429, details={"error_code": "enforced_spend_limit_reached"}),
        error(429, type="exceeded_current_quota_error"),
        error(429, code="1113"),
        error(400, code="Arrearage"),
        error(403, code="AllocationQuota.FreeTierOnly"),
        events({"base_resp": {"status_code": 1008, "status_msg": "insufficient balance"}}),
        events({"error": {"code": 402, "message": "No credits"}}),
        gemini("GenerateRequestsPerDayPerProject"),
    ],
)
async def test_a_spent_quota_is_no_rate_limit(failure_of, response):
    failure = await failure_of(response)
    assert isinstance(failure, Denied)
    assert "spent" in str(failure)


@pytest.mark.parametrize(
    ("response", "wait"),
    [
        (Fail(429, "Too many tokens: input is too long for this minute"), None),
        (Fail(429, headers={"retry-after-ms": "1500", "Retry-After": "2"}), 1.5),
        (Fail(529, headers={"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}), 0),
        (Fail(503, headers={"Retry-After": "inf"}), None),
        (Fail(400, headers={"x-should-retry": "true"}), None),
        (gemini("GenerateRequestsPerMinutePerProject"), 26),
        (events({"base_resp": {"status_code": 1002}}), None),
        (events({"choices": [{"error": {"code": 502}, "finish_reason": "error"}]}), None),
        (Raw(b"data: 7\n\n"), None),
    ],
)
async def test_a_passing_failure_says_how_long_to_wait(failure_of, response, wait):
    failure = await failure_of(response)
    assert isinstance(failure, Transient)
    assert failure.wait == wait


async def test_on_qwen_insufficient_quota_is_a_rate_limit(failure_of):
    failure = await failure_of(error(429, code="insufficient_quota"), preset="qwen")
    assert isinstance(failure, Transient)


@pytest.mark.parametrize("response", [Fail(401, f"Bad {KEY}"), Fail(400, "API key not valid")])
async def test_a_bad_key_is_named_and_not_shown(failure_of, response):
    failure = await failure_of(response)
    assert isinstance(failure, Denied)
    assert "provider.api_key" in str(failure)
    assert KEY not in str(failure)


async def test_a_call_that_the_server_could_not_parse_is_malformed(failure_of):
    assert isinstance(await failure_of(error(400, code="tool_use_failed")), Malformed)


@pytest.mark.parametrize(
    ("response", "told"),
    [
        (Fail(500, "tools param requires --jinja flag"), "Start the server with"),
        (Fail(400, "requires --enable-auto-tool-choice"), "Start the server with"),
        (Fail(404), "provider.base_url"),
        (Fail(500, "Never", {"x-should-retry": "false"}), "Never"),
        (Raw(b"<html>", "text/html"), "web page"),
    ],
)
async def test_what_no_retry_cures_is_final(failure_of, response, told):
    failure = await failure_of(response)
    assert not isinstance(failure, Transient)
    assert told in str(failure)
