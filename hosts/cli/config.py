"""`athlete config`."""

import json
import os
import sys
from typing import Annotated, Any

import typer

from athlete.errors import UsageError
from athlete.language import tr

from .asking import ask, has_keyboard
from .context import AsJson, any_home, note
from .display import print_json

app = typer.Typer(help="Read and change settings.")


def _keys(incomplete: str) -> list[str]:
    from athlete.config.settings import KEYS

    return [key for key in KEYS if key.startswith(incomplete)]


Key = Annotated[str, typer.Argument(help="Such as provider.model.", autocompletion=_keys)]
_MASK = "********"


def _shown() -> dict[str, tuple[Any, str]]:
    """Each setting's value as it may be printed, and where that came from."""
    from pydantic_core import to_jsonable_python

    from athlete.config import Home, loader
    from athlete.config.settings import KEYS, SECRET_KEYS
    from athlete.redaction import redact

    given = loader.gather(Home.locate())
    settings, shown = loader.validate(given), {}
    for key in KEYS:
        value = settings.value(key)
        value = (_MASK if value else "") if key in SECRET_KEYS else to_jsonable_python(value)
        origin = given[key].origin if key in given else ""
        shown[key] = redact(value) if isinstance(value, str) else value, origin
    return shown


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


@app.callback(invoke_without_command=True)
@app.command()
def show(as_json: AsJson = False) -> None:
    """List every setting and where it comes from. Secrets are masked."""
    if as_json:
        return print_json({key: value for key, (value, _) in _shown().items()})
    for key, (value, origin) in _shown().items():
        print(f"{key} = {_text(value)}" + (f"  # {origin}" if origin else ""))
    return None


@app.command()
def get(key: Key) -> None:
    """Print one setting. A secret is masked."""
    from athlete.config.sources import unknown_key

    if key not in (shown := _shown()):
        raise unknown_key(key)
    print(_text(shown[key][0]))


@app.command("set")
def set_(
    key: Key,
    value: Annotated[str | None, typer.Argument(help="Omit it to type or pipe it unseen.")] = None,
) -> None:
    """Change one setting. A secret goes to .env, and anything else to config.json."""
    from athlete.config import set_value
    from athlete.config.settings import variable

    home = any_home()
    if value is None:
        value = ask(key, hidden=True) if has_keyboard() else sys.stdin.read().strip()
        if not value:
            raise UsageError(
                tr("Give a value for {key}. To clear it: athlete config set {key} ''", key=key)
            )
    if value == _MASK:
        raise UsageError(tr("That is the mask that `config show` prints. Give the real value."))
    print(tr("Set {key} in {file}.", key=key, file=set_value(home, key, value)))
    if os.environ.get(variable(key)):
        note(tr("{name} is set in the environment, and overrides it.", name=variable(key)))


@app.command()
def path() -> None:
    """Print where config.json is."""
    from athlete.config import Home

    print(Home.locate().config)
