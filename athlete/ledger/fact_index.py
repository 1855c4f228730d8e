"""Finding facts by their terms. The index is two plain tables, and so the same on any database.

A search reads a bounded number of rows however common its words are: the rarest terms choose the
facts worth scoring, and the other terms are looked up for those alone.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from sqlalchemy import bindparam, delete, insert, select

from athlete.ledger import dialect, terms
from athlete.ledger.schema import fact_terms, people, term_counts
from athlete.ledger.store import Tx
from athlete.ledger.terms import Term

_MOST_TERMS = 16  # of a query, the rarest
_MOST_READ = 1_500  # rows of the rarest terms
_MOST_LOOKUPS = 1_200
_PER_WORD = 0.07  # what length costs: BM25's usual k1 and b, where the mean is ten words
_LONG = 30  # words, beyond which it costs no more

_ADD = insert(fact_terms)
_COUNT = dialect.accumulate(term_counts, "facts")
_COUNTS = select(term_counts.c.term, term_counts.c.facts).where(
    term_counts.c.person_id == bindparam("person"),
    term_counts.c.term.in_(bindparam("terms", expanding=True)),
)
_TOTAL = select(people.c.facts).where(people.c.id == bindparam("person"))
_HOLDERS = select(fact_terms.c.fact_id, fact_terms.c.term, fact_terms.c.length).where(
    fact_terms.c.person_id == bindparam("person"),
    fact_terms.c.term.in_(bindparam("terms", expanding=True)),
)
_HOLDERS_AMONG = _HOLDERS.where(fact_terms.c.fact_id.in_(bindparam("facts", expanding=True)))
_NEWEST = _HOLDERS.order_by(fact_terms.c.fact_id.desc()).limit(bindparam("most"))


class Match(NamedTuple):
    fact: int
    score: float
    has_word: bool  # and not only characters that are parts of words


def add(tx: Tx, person: int, fact: int, wordings: list[str]) -> None:
    """Each wording finds it, and the first gives its length."""
    rows = [{"person_id": person, "term": term} for term in terms.keys(" ".join(wordings))]
    length = sum(it.weight == 1 for it in terms.of(wordings[0]))
    tx.run_each(_ADD, [row | {"fact_id": fact, "length": length} for row in rows])
    tx.run_each(_COUNT, [row | {"facts": 1} for row in rows])


def remove(tx: Tx, person: int, gone: Collection[int]) -> None:
    removal = delete(fact_terms).where(fact_terms.c.fact_id.in_(gone))
    counts = Counter(tx.run(removal.returning(fact_terms.c.term)).scalars().all())
    rows = [{"person_id": person, "term": term, "facts": -it} for term, it in counts.items()]
    tx.run_each(_COUNT, rows)
    theirs = term_counts.c.person_id == person, term_counts.c.term.in_(counts)
    tx.run(delete(term_counts).where(*theirs, term_counts.c.facts == 0))


def total(tx: Tx, person: int) -> int:
    return tx.run(_TOTAL, person=person).scalar() or 0


def search(tx: Tx, person: int, query: list[Term]) -> list[Match]:
    """The best first, by BM25."""
    asked = {term.key: term.weight for term in query}
    counts = {row.term: row.facts for row in tx.run(_COUNTS, person=person, terms=list(asked))}
    if not (known := sorted(counts, key=counts.__getitem__)[:_MOST_TERMS]):
        return []
    among = total(tx, person)
    weights = {term: asked[term] * rarity(counts[term], among) for term in known}
    scores, with_word = defaultdict[int, float](float), set[int]()

    def score(rows: Iterable[Sequence[Any]]) -> None:
        for fact, term, length in rows:
            scores[fact] += weights[term] / (1 + _PER_WORD * min(length, _LONG))
            if asked[term] == 1:
                with_word.add(fact)

    def best() -> list[int]:
        return sorted(sorted(scores, reverse=True), key=scores.__getitem__, reverse=True)

    rare = sum(read <= _MOST_READ for read in accumulate(counts[it] for it in known))
    score(tx.run(_HOLDERS, person=person, terms=known[:rare]).all())
    if common := known[rare:]:
        likely = best()[: (room := _MOST_LOOKUPS // len(common))]
        newest = tx.run(_NEWEST, person=person, terms=common[:1], most=room - len(likely))
        likely += newest.scalars().all()
        score(tx.run(_HOLDERS_AMONG, person=person, terms=common, facts=likely).all())
    return [Match(it, scores[it], it in with_word) for it in best()]


def rarity(holders: int, among: int) -> float:
    """As BM25 has it."""
    return math.log(1 + (among - holders + 0.5) / (holders + 0.5))
