"""What each permission profile allows, asks about and refuses."""

from typing import Literal

from athlete.config import PROFILES, Home, Profile, Settings
from athlete.ledger.sessions import Session
from athlete.tools.tool import Effect
from athlete.workspace.paths import is_too_broad

Verdict = Literal["allow", "ask", "refuse"]


def profile_of(session: Session, settings: Settings) -> Profile:
    """The configured profile is the owner's default and every guest's ceiling."""
    configured = settings.permissions.profile
    chosen = session.permissions or configured
    return chosen if session.is_owners else min(chosen, configured, key=PROFILES.index)


def verdict(effect: Effect, session: Session, settings: Settings, home: Home) -> Verdict:
    profile = profile_of(session, settings)
    if effect == "read" or profile == "full-access":
        return "allow"
    if profile == "read-only":
        return "refuse"
    if effect == "write" and not is_too_broad(session.workspace, home):
        return "allow"
    return "ask"
