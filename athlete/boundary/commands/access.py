"""Commands about who may do what."""

from typing import cast

from athlete.boundary import decisions, pairing, queries
from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import command
from athlete.config import PROFILES, Profile
from athlete.errors import UsageError
from athlete.ledger import sessions
from athlete.tools import policy


@command
def permissions(caller: Caller, argument: str) -> str:
    """Show or set this conversation's profile"""
    settings = caller.desk.settings
    if argument:
        if (chosen := cast(Profile, argument.lower())) not in PROFILES:
            raise UsageError(f"Choose one of: {', '.join(PROFILES)}.")
        if PROFILES.index(chosen) > PROFILES.index(policy.profile_of(caller.session, settings)):
            caller.must_be_owner("raise permissions")
        sessions.change(caller.tx, caller.session_id, permissions=chosen)
    return f"Permissions: {policy.profile_of(caller.session, settings)}"


@command
def grants(caller: Caller, argument: str) -> str:
    """List the approvals that last; /grants revoke N ends one"""
    caller.must_be_owner("see or revoke grants")
    match argument.lower().split():
        case ["revoke", number] if number.isdecimal() and len(number) < 18:
            return decisions.revoke(caller.tx, int(number))
        case []:
            lines = (
                f"{it['id']}  {it['prefix']} ({', '.join([it['scope'], *it['access']])})"
                f" in {it['workspace']}"
                for it in queries.grant_rows(caller.tx, caller.desk)
            )
            return "\n".join(lines) or "Nothing is granted."
    raise UsageError("Send /grants to list them, or /grants revoke 3 to end one.")


@command
def link(caller: Caller, argument: str) -> str:
    """Get a code to pair another account of yours; /link guest invites someone"""
    if argument and argument.lower() != "guest":
        raise UsageError("That code is wrong, used or expired. Ask for a new one.")
    caller.must_be_owner("pair accounts")
    code = pairing.invite(caller.tx, guest=bool(argument))
    sender = "the guest's account" if argument else "your other account"
    return f"Within {pairing.MINUTES} minutes, send this to the bot from {sender}:\n/link {code}"
