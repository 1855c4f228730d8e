"""Server-sent events, from chunks that may be cut anywhere."""

from athlete.providers.failures import too_long

_LARGEST_EVENT = 32_000_000


class EventParser:
    def __init__(self) -> None:
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size = 0
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[bytes]:
        """The data of each event that `chunk` completes."""
        self._size += len(chunk)
        if self._size > _LARGEST_EVENT + len(chunk):
            raise too_long(_LARGEST_EVENT)
        if chunk:
            skip = self._after_cr and chunk.startswith(b"\n")
            self._after_cr, chunk = chunk.endswith(b"\r"), chunk[skip:]
        events = []
        for piece in chunk.splitlines(keepends=True):  # of bytes, so only at CR and LF
            self._line += piece
            if not piece.endswith((b"\n", b"\r")):
                break
            line = bytes(self._line).rstrip(b"\r\n")
            self._line.clear()
            if line.startswith(b"data:"):
                self._data.append(line[5:].removeprefix(b" "))
            elif not line:
                if data := b"\n".join(self._data):
                    events.append(data)
                self._data, self._size = [], 0
        return events

    def close(self) -> list[bytes]:
        """Some servers end the last event with no blank line."""
        return self.feed(b"\r\r")
