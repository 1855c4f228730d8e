from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from athlete.providers.sse import EventParser

_data = st.text(st.characters(codec="utf-8", exclude_characters="\r\n"), min_size=1)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(_data), st.sampled_from(["\n", "\r\n", "\r"]), st.lists(st.integers(0, 200)))
def test_events_survive_any_line_end_and_any_cut(events, end, cuts):
    wire = "".join(f": ping{end}event: x{end}data: {it}{end}{end}" for it in events).encode()
    edges, parser = [0, *sorted(cuts), None], EventParser()
    got = [it for a, b in pairwise(edges) for it in parser.feed(wire[a:b])]
    assert got + parser.close() == [it.encode() for it in events]


def test_data_lines_join_and_the_last_event_needs_no_blank_line():
    parser = EventParser()
    assert parser.feed(b"data:a\ndata: b\n\ndata: c") == [b"a\nb"]
    assert parser.close() == [b"c"]
