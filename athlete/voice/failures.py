"""What goes wrong with a recording."""

from athlete.errors import AthleteError
from athlete.language import tr


class VoiceError(AthleteError):
    """Why a recording was not transcribed, and the next step, in the person's language."""


def too_long(minutes: int) -> VoiceError:
    return VoiceError(
        tr("It is over {minutes} minutes long (voice.max_minutes). Split it.", minutes=minutes)
    )
