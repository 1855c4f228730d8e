"""Where the person types: several lines, history, pastes and completion."""

import re
import time
from dataclasses import dataclass
from pathlib import Path

from textual import events
from textual.binding import Binding
from textual.message import Message
from textual.widgets import TextArea

from athlete.language import tr
from athlete.text import plain

from . import attachments
from .menus import Choice, Menu

_LONGEST_INLINE = 2_000  # a longer paste stands as a label until it is sent
_MOST_LINES_INLINE = 20
_EDITING = {it.key: it.action for it in Binding.make_bindings(TextArea.BINDINGS)}
_LABEL = re.compile(r"\[[^][\n]*#\d+[^][\n]*\]")


class Composer(TextArea):
    @dataclass
    class Sent(Message):
        text: str
        begun_at: float  # when its first character was typed

    def __init__(self, menu: Menu) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = self.match_cursor_bracket = False
        self.workspace = Path()
        self.commands: list[Choice] = []
        self.earlier: list[str] = []
        self._menu = menu
        self._pastes: dict[str, str] = {}
        self._begun_at = 0.0
        self._recalled = 0  # how far back in `earlier`
        self._set_aside = ""

    def put(self, text: str) -> None:
        self.clear()
        self.insert(self._inline(text))
        self._menu.offer(())

    async def on_event(self, event: events.Event) -> None:
        """Keys are handled here, strictly in order; a binding would run after the next key."""
        if isinstance(event, events.Key | events.Paste) and not self.text:
            self._begun_at = time.monotonic()
        if isinstance(event, events.Paste):
            self._paste(re.sub(r"\r\n?", "\n", event.text))
        elif not isinstance(event, events.Key):
            await super().on_event(event)
        elif event.is_printable:
            await super().on_event(event)
            self._suggest()
        elif not self._takes(event.key):
            self._menu.offer(())
            if not (event.key in _EDITING and await self.app.run_action(_EDITING[event.key], self)):
                await super().on_event(event)

    def _takes(self, key: str) -> bool:
        chosen, typed = self._menu.chosen, self._before_cursor()
        row = self.wrapped_document.location_to_offset(self.cursor_location).y
        match key:
            case "ctrl+j" | "shift+enter" | "alt+enter":
                self.insert("\n")
            case "enter" if typed.endswith("\\"):
                self.action_delete_left()
                self.insert("\n")
            case "tab":
                self.complete()
            case "enter" if chosen and not typed.endswith(chosen.value.strip()):
                self.complete()
            case "enter":
                self._send()
            case "up" if chosen:
                self._menu.action_cursor_up()
            case "down" if chosen:
                self._menu.action_cursor_down()
            case "up" if row == 0:
                self._recall(1)
            case "down" if row == self.wrapped_document.height - 1:
                self._recall(-1)
            case "backspace":
                labels = (it for it in self._pastes if typed.endswith(it))
                label = " " if self.selected_text else next(labels, " ")
                for _ in label:
                    self.action_delete_left()
                self._suggest()
            case "escape" if chosen:
                self._menu.offer(())
            case "ctrl+c" if self.text and not self.selected_text:
                self._recalled = 0
                self.put("")
            case "ctrl+d" if not self.text:
                self.post_message(self.Sent("/exit", 0))
            case _:
                return False
        return True

    def complete(self) -> None:
        if chosen := self._menu.chosen:
            found = attachments.UNFINISHED.search(self._before_cursor())
            row, _ = self.cursor_location
            self.replace(chosen.value, (row, found.start() if found else 0), self.cursor_location)
            self._suggest()

    def _suggest(self) -> None:
        if found := attachments.UNFINISHED.search(self._before_cursor()):
            paths = attachments.completions(found[1] or found[2] or "", self.workspace)
            self._menu.offer(Choice(_completed(it), it) for it in paths)
        elif re.fullmatch(r"/[\w:-]*", self.text):
            begun = self.text.lower()
            fitting = (it for it in self.commands if it.label.startswith(begun))
            self._menu.offer(sorted(fitting, key=lambda it: it.label != begun))
        else:
            self._menu.offer(())

    def _before_cursor(self) -> str:
        row, column = self.cursor_location
        return self.document[row][:column]

    def _paste(self, text: str) -> None:
        if paths := attachments.dropped_images(text, self.workspace):
            gap = " " * bool(self._before_cursor()[-1:].strip())
            text = gap + "".join(f"{attachments.mention(it)} " for it in paths)
        self.replace(self._inline(text), *self.selection, maintain_selection_offset=False)
        self._menu.offer(())

    def _inline(self, text: str) -> str:
        lines = text.count("\n") + 1
        if len(text) <= _LONGEST_INLINE and lines <= _MOST_LINES_INLINE:
            return plain(text)
        number = len(self._pastes) + 1
        label = tr("[Paste #{number}: {size:,} characters]", number=number, size=len(text))
        self._pastes[label] = text
        return label

    def _whole(self) -> str:
        return _LABEL.sub(lambda found: self._pastes.get(found[0], found[0]), self.text)

    def _send(self) -> None:
        if text := self._whole().strip():
            self.post_message(self.Sent(text, self._begun_at))
            self.earlier.append(text)
        self._recalled = 0
        self.put("")

    def _recall(self, step: int) -> None:
        if not self._recalled:
            self._set_aside = self._whole()
        drafts = [self._set_aside, *dict.fromkeys(filter(None, reversed(self.earlier)))]
        if 0 <= self._recalled + step < len(drafts):
            self._recalled += step
            self.put(drafts[self._recalled])


def _completed(path: str) -> str:
    is_file = not path.endswith("/")
    return attachments.mention(path, closed=is_file) + " " * is_file
