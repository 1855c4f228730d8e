"""Commands about who may do what."""

from athlete.boundary import decisions, pairing, queries
from athlete.boundary.caller import Caller
from athlete.boundary.commands.table import command, one_of
from athlete.config import PROFILES
from athlete.errors import UsageError
from athlete.language import marked, term, tr
from athlete.ledger import sessions
from athlete.tools import policy


@command
def permissions(caller: Caller, argument: str) -> str:
    """Show or set this conversation's profile"""
    settings = caller.desk.settings
    if argument:
        chosen = one_of(PROFILES, argument)
        if PROFILES.index(chosen) > PROFILES.index(policy.profile_of(caller.session, settings)):
            caller.must_be_owner(tr("Only the owner can raise permissions."))
        sessions.change(caller.tx, caller.session_id, permissions=chosen)
    return tr("Permissions: {profile}", profile=policy.profile_of(caller.session, settings))


@command
def grants(caller: Caller, argument: str) -> str:
    """List the approvals that last; /grants revoke N ends one"""
    caller.must_be_owner(tr("Only the owner can see or revoke grants."))
    match argument.lower().split():
        case ["revoke", number] if number.isdecimal() and len(number) < 18:
            return decisions.revoke(caller.tx, int(number))
        case []:
            lines = (
                tr(
                    "{id}  {prefix} ({terms}) in {workspace}",
                    id=it["id"],
                    prefix=it["prefix"],
                    terms=", ".join([term(it["scope"]), *it["access"]]),
                    workspace=it["workspace"],
                )
                for it in queries.grant_rows(caller.tx, caller.desk)
            )
            return "\n".join(lines) or tr("Nothing is granted.")
    raise UsageError(tr("Send /grants to list them, or /grants revoke 3 to end one."))


@command
def link(caller: Caller, argument: str) -> str:
    """Get a code to pair another account of yours; /link guest invites someone"""
    if argument and argument.lower() != "guest":
        raise UsageError(tr("That code is wrong, used or expired. Ask for a new one."))
    caller.must_be_owner(tr("Only the owner can pair accounts."))
    code = pairing.invite(caller.tx, guest=bool(argument))
    how = (
        marked("Within {minutes} minutes, send this to the bot from the guest's account:")
        if argument
        else marked("Within {minutes} minutes, send this to the bot from your other account:")
    )
    return f"{tr(how, minutes=pairing.MINUTES)}\n/link {code}"
