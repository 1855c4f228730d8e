"""Failures whose text is written for a person: each names the cause and the next step."""


class AthleteError(Exception):
    """Shown as it is, with no traceback."""


class UsageError(AthleteError):
    """What was asked for cannot be done as asked."""


class SettingsError(UsageError):
    """A setting is missing or wrong."""


class LedgerError(AthleteError):
    """The database cannot be opened, read or written."""
