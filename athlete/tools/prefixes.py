"""What a lasting approval of a command covers. This decides whether to ask, never what is safe."""

import re
import shlex
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

_LONGEST = 10_000
_MOST_COMMANDS = 8
_SEQUENCES = ("program", "list", "pipeline")
_JOINERS = (";", "&&", "||", "|")
_PLAIN_WORD = re.compile(r"[^\s\\$`*?\[{~]+")
# Each runs, or changes the meaning of, whatever follows it, so its name says nothing.
_WRAPPERS = re.compile(
    r"(ba|da|z|k|c|tc|fi)?sh|busybox|env|sudo|doas|su|eval|exec|source|\.|command|builtin|xargs"
    r"|time|timeout|nice|nohup|setsid|stdbuf|watch|flock|chroot|strace|script|parallel|find|ssh"
    r"|alias|trap|hash|read|printf|set|shopt|enable|let|[gm]?awk|sed|perl|ruby|php|lua|node|deno"
    r"|osascript|py(thon|py)[\d.]*|npx|bunx|uvx"
    r"|(uv|poetry|pdm|pipenv|pipx|conda) run|(npm|pnpm|yarn|bun|bundle) (exec|dlx|x)"
)
_PYTHON = re.compile(r"python[\d.]*")
_GROUPS = ("run", "pip", "tool", "mod", "compose")  # these take a subcommand of their own


def prefixes(command: str) -> list[str]:
    """One for each simple command in it, or none if any part does more than its words say."""
    if len(command) > _LONGEST or not command.replace("\n", "").isprintable():
        return []
    root = _parser().parse(command.encode()).root_node
    found, waiting = [], [root]
    while waiting:
        node = waiting.pop()
        if node.type in _SEQUENCES:
            waiting += reversed([it for it in node.children if it.type not in _JOINERS])
        elif node.type == "redirected_statement" and _only_merges_output(node):
            waiting.append(node.children[0])
        elif node.type == "command" and (prefix := _prefix(node)):
            found.append(prefix)
        else:
            return []
    # Bash joins lines at a backslash even inside a word, where the parser sees two words.
    is_understood = not root.has_error and "\\\n" not in command
    return list(dict.fromkeys(found)) if is_understood and len(found) <= _MOST_COMMANDS else []


def _only_merges_output(statement: "Node") -> bool:
    """Models add `2>&1` by habit, and it reaches no file."""
    return [it.text for it in statement.children[1:]] == [b"2>&1"]


def _prefix(command: "Node") -> str | None:
    """The program and its subcommand. If an option comes first, the whole command."""
    if not all(map(_is_literal, command.children)):
        return None
    try:
        words = shlex.split((command.text or b"").decode() or "''")
    except ValueError:
        return None
    program, start = words[0].rpartition("/")[2], 0
    if _PYTHON.fullmatch(program) and words[1:3] == ["-m", "pip"]:
        start = 2
    elif _WRAPPERS.fullmatch(program) or _WRAPPERS.fullmatch(" ".join([program, *words[1:2]])):
        return None
    length = start + (3 if words[start + 1 : start + 2] in ([it] for it in _GROUPS) else 2)
    if any(word.startswith(("-", "+")) for word in words[start:length]):
        return shlex.join(words)
    return shlex.join(words[:length])


def _is_literal(node: "Node") -> bool:
    match node.type:
        case "word" | "number":
            return not node.children and bool(_PLAIN_WORD.fullmatch((node.text or b"").decode()))
        case "command_name" | "concatenation" | "string":
            return all(map(_is_literal, node.children))
    return node.type in ("raw_string", "string_content", '"')


@cache
def _parser() -> "Parser":
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    return Parser(Language(tree_sitter_bash.language()))
