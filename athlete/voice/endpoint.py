"""An OpenAI-compatible /audio/transcriptions endpoint."""

import asyncio
import json
import re
from io import BytesIO
from urllib.parse import urlsplit

import aiohttp

from athlete import http
from athlete.config.settings import Voice
from athlete.language import tr
from athlete.redaction import redact
from athlete.voice.failures import VoiceError

# Endpoints go by the file's name, and refuse Telegram's own .oga. A name can be wrong, too.
_FORMATS = {
    "ogg": rb"OggS",
    "wav": rb"RIFF....WAVE",
    "flac": rb"fLaC",
    "m4a": rb"....ftyp",
    "webm": rb"\x1a\x45\xdf\xa3",
    "mp3": rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
}
_PATH = "/audio/transcriptions"
_PAUSES = (1, 4)  # before each further try
_LARGEST_REPLY = 2_000_000


class _Passing(VoiceError):
    """Worth another try."""


def format_of(audio: bytes) -> str | None:
    """None for what endpoints do not take, such as SILK and AMR."""
    return next((name for name, it in _FORMATS.items() if re.match(it, audio, re.DOTALL)), None)


async def transcribe(settings: Voice, audio: bytes) -> str:
    for pause in _PAUSES:
        try:
            return await _attempt(settings, audio)
        except _Passing:
            await asyncio.sleep(pause)
    return await _attempt(settings, audio)


async def _attempt(settings: Voice, audio: bytes) -> str:
    url, host = settings.base_url.removesuffix(_PATH) + _PATH, urlsplit(settings.base_url).hostname
    form = aiohttp.FormData({"model": settings.model})
    if settings.language:
        form.add_field("language", settings.language)
    form.add_field("file", BytesIO(audio), filename=f"audio.{format_of(audio)}")
    key = settings.api_key.get_secret_value()
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    try:
        async with (
            http.open_session(http.proxy_for(url)) as session,
            session.post(url, data=form, headers=headers, allow_redirects=False) as response,
        ):
            body = await http.read_start(response, _LARGEST_REPLY)
    except http.network_errors():
        why = tr("{host} cannot be reached. Send it again later, or type.", host=host)
        raise _Passing(why) from None
    match _parsed(body):
        case {"text": str(text)} if response.status == 200:
            return text
        case {"error": {"message": said}} | {"message": said} | {"detail": said} | said:
            said = " ".join(redact(str(said)).split())[:200]
    answer = f"{response.status} {said}".strip()
    if response.status == 429 or response.status >= 500:
        raise _Passing(
            tr("{host} answered {answer}. Send it again later, or type.", host=host, answer=answer)
        )
    raise VoiceError(
        tr(
            "{host} answered {answer}. The owner should check {settings}.",
            host=host,
            answer=answer,
            settings="voice.api_key"
            if response.status in (401, 403)
            else "voice.base_url, voice.model",
        )
    )


def _parsed(body: bytes) -> object:
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        return ""  # a gateway's page
