"""remember: what the person said is confirmed, and anything else is only a candidate."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import replace

from athlete.errors import UsageError
from athlete.language import tr
from athlete.ledger import Tx, facts, outbox, past, said, terms
from athlete.ledger.facts import Fact
from athlete.ledger.sessions import Session
from athlete.ledger.turns import Turn
from athlete.memory import staleness
from athlete.memory.params import Remember
from athlete.messages import Entry, Input, Note, Reply, Result
from athlete.redaction import PLACEHOLDER, redact
from athlete.tools import Context

_MOST_CANDIDATES = 500
_QUOTABLE = 50  # the session's latest messages
_BORROWED = re.compile(r"^[ \t]*[>＞].*|```(?s:.*?)(?:```|\Z)", re.MULTILINE)


async def remember(params: Remember, context: Context) -> str:
    turn, session = context.turn, context.turn.session
    text, quote = tidy(params.text), tidy(params.quote)
    if not any(map(str.isalnum, text)):
        raise UsageError("Not saved: the text has no words. Give the fact as one short sentence.")
    if PLACEHOLDER in text:
        raise UsageError("Not saved: it holds a secret. Save where the secret is kept instead.")

    def examine() -> tuple[dict[str, str], str, bool]:
        about_files = params.scope in (None, "workspace")
        named = staleness.named_in(text, context.workspace) if about_files else []
        message = _message_with(quote, _own_words(entries), kept)
        files = staleness.fingerprints(session.workspace, named)
        return files, message, bool(message) and _goes_beyond(text, message, entries)

    entries = list(turn.journal.entries)
    kept = await turn.ledger.read(past.still_said, session.id, _QUOTABLE)
    files, message, goes_beyond = await asyncio.to_thread(examine)
    doubt = _doubt(text, quote, message, is_worker=bool(session.lead))
    fact = Fact(
        text,
        status="candidate" if doubt else "confirmed",
        source="worker" if session.lead else "model" if doubt else "person",
        at=0,
        origin="" if doubt else quote,
        session_id=session.lead or session.id,
        workspace=str(session.project) if files or params.scope == "workspace" else None,
        always=params.scope == "always",
        files=files,
        replaces=params.replaces or None,
    )
    return await turn.commit(lambda tx: _save(tx, turn, fact, doubt, goes_beyond))


def tidy(text: str) -> str:
    """One printable line, so that a fact can never pass for the runtime's own words."""
    return redact(" ".join("".join(filter(str.isprintable, it)) for it in text.split()))


def _own_words(entries: list[Entry]) -> list[str]:
    theirs = [it.own for it in entries if isinstance(it, Input) and it.own]
    return [_BORROWED.sub("\n", it) for it in reversed(theirs[-_QUOTABLE:])]


def _message_with(quote: str, own: list[str], kept: list[str]) -> str:
    """The one that holds the quote. Once withdrawn, it cannot bring a forgotten fact back."""
    if not (quote := _bare(quote)) or not any(quote in _bare(it) for it in kept):
        return ""
    return next((it for it in own if quote in _bare(it)), "")


def _bare(text: str) -> str:
    """A model that copies words faithfully still changes their punctuation."""
    return "".join(filter(str.isalnum, terms.folded(text)))


def _doubt(text: str, quote: str, message: str, *, is_worker: bool) -> str:
    if is_worker:
        return "a worker can only propose"
    if not quote:
        return "it has no quote"
    if not message:
        return "the quote is not among the words that they wrote here, or they had it forgotten"
    if not _shares_a_word(text, quote):
        return "the quote shares no word with it; use their own words and language"
    return ""


def _shares_a_word(text: str, other: str) -> bool:
    pairs = ((text, terms.keys(other)), (other, terms.keys(text)))
    return any(it.weight == 1 and it.key in keys for one, keys in pairs for it in terms.of(one))


def _save(tx: Tx, turn: Turn, fact: Fact, doubt: str, goes_beyond: bool) -> str:
    """Saving the same thing again changes nothing, so a call that a crash cut short can repeat."""
    session, person = turn.session, turn.session.person
    known = [it for it in facts.same_as(tx, person, fact) if it.workspace == fact.workspace]
    same = next((it for it in known if it.is_current), None)
    if same and fact.replaces in [it.id for it in (same, *facts.superseded_by(tx, person, [same]))]:
        fact = replace(fact, replaces=None)
    old = facts.get(tx, person, fact.replaces) if fact.replaces else None
    if same and (doubt or not (old or _adds_to(same, fact))):
        past.note_shown(tx, session.id, len(turn.journal.entries), [same.id])
        return f"Already saved as #{same.id} ({same.status})."
    if doubt and facts.count_candidates(tx, person) >= _MOST_CANDIDATES:
        raise UsageError(f"Not saved: {_MOST_CANDIDATES} candidates await the person in /memory.")

    similar = [] if doubt else [it for it in _similar(tx, session, fact) if it not in (same, old)]
    new = facts.add(tx, person, replace(fact, at=tx.now))
    if same:
        facts.supersede(tx, person, same.id, new)
    past.note_shown(tx, session.id, len(turn.journal.entries), [new, *(it.id for it in similar)])
    if doubt:
        return (
            f"Saved as candidate #{new}, since {doubt}. It is not offered, and replaces nothing, "
            f"until the person sends /memory confirm {new}."
        )
    if goes_beyond or fact.always or (old and not _shares_a_word(fact.text, old.text)):
        told = [tr("Remembered: {text}", text=fact.text)]
        told += [tr("It replaces: {text}", text=old.text)] if old else []
        told += [tr("If that is wrong: /memory forget {id}", id=new)]
        outbox.tell(tx, session, "\n".join(told))
    lines = [f"Saved as #{new}, confirmed." + (f" It replaces #{old.id}." if old else "")]
    lines += ["If it outdates one of these, save it again with `replaces`:"] * bool(similar)
    return "\n".join(lines + [f"#{it.id} ({it.status}) {it.text}" for it in similar])


def _adds_to(known: Fact, fact: Fact) -> bool:
    return (known.status, known.files, known.always) != (fact.status, fact.files, fact.always)


def _similar(tx: Tx, session: Session, fact: Fact) -> list[Fact]:
    """Those with a quarter of its terms. Whether they conflict is for the model to judge."""
    ours, best = (
        terms.keys(fact.text),
        facts.search(tx, session.person, fact.text, str(session.project)),
    )
    return [
        it
        for it, match in best[:4]
        if match.has_word and len(ours & terms.keys(it.text)) * 4 >= len(ours)
    ]


def _goes_beyond(text: str, message: str, entries: list[Entry]) -> bool:
    """Whether the person must be told. A model that merely rewords them is not worth a message.

    It is when little of the fact is theirs, or a word that is not may have been planted.
    """
    theirs, words = terms.keys(message), terms.of(text)
    # Chinese that is merely reordered has new pairs, and no new character.
    pairs = [it for it in words if not it.key.isascii() and len(it.key) == 2]
    units = [it for it in words if it not in pairs]
    added = [it for it in units if it.key not in theirs]
    if not added or len(added) * 3 > len(units) * 2:
        return bool(added)
    if any(isinstance(it, Input | Result) and it.images for it in entries):
        return True
    added += [it for it in pairs if not theirs.issuperset(it.key)]
    outside = terms.folded("\n".join(_from_outside(entries)))
    return any(it.weight == 1 and it.spelling in outside for it in added)


def _from_outside(entries: list[Entry]) -> Iterator[str]:
    """All that the model has read here from files, pages, workers and other people."""
    calls = (call for it in entries if isinstance(it, Reply) for call in it.calls)
    savings = {it.id for it in calls if it.name == "remember"}
    for entry in entries:
        match entry:
            case Result(call, text) if call not in savings:
                yield text
            case Note(text, topic) if topic not in ("memory", "context"):
                yield text
            case Input(own=own):
                yield said.words_of(entry).replace(_BORROWED.sub("\n", own), "")
