"""Questions at the keyboard, in the person's language."""

import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from getpass import getpass

from athlete.errors import UsageError
from athlete.language import tr

from .context import note
from .display import plain

_YES, _NO = ("y", "yes", "是", "好"), ("n", "no", "否", "不")


class InputEnded(UsageError):
    """There is nobody to ask again."""


def ask(question: str, default: str | None = None, *, hidden: bool = False) -> str:
    """With no `default`, it insists on an answer."""
    prompt = plain(f"{question} [{default}]: " if default else f"{question}: ")
    while True:
        try:
            answer = getpass(prompt) if hidden and has_keyboard() else input(prompt)
        except KeyboardInterrupt:
            print()  # or the shell's prompt would follow ours
            raise
        except EOFError:
            print()
            raise InputEnded(
                tr("The input ended. Run this in a terminal; --help shows any other way.")
            ) from None
        if answer.strip() or default is not None:
            return answer.strip() or default or ""


def confirm(question: str, *, default: bool) -> bool:
    while True:
        answer = ask(f"{question} {'[Y/n]' if default else '[y/N]'}", "").lower()
        if answer in (*_YES, *_NO, ""):
            return answer in _YES if answer else default


def must_confirm(question: str, *, default: bool = False) -> None:
    with redirect_stdout(sys.stderr):  # which keeps the question out of --json
        if not confirm(question, default=default):
            raise UsageError(tr("Nothing was changed."))


def has_keyboard() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def choose(heading: str, offers: Mapping[str, str], question: str = "") -> str:
    """The key of an offer. With a `question` that invites other answers, maybe one of those."""
    names = {str(number): name for number, name in enumerate(offers, 1)}
    print(f"\n{heading}")
    for number, name in names.items():
        print(plain(f"{number:>4}  {offers[name]}"))
    while True:
        answer = ask(question or tr("A number"), "1")
        number = str(int(answer)) if answer.isdecimal() else answer  # full-width digits too
        if number in names or answer in offers or (question and not answer.isdecimal()):
            return names.get(number, answer)
        note(tr("Type 1 to {last}.", last=len(offers)))
