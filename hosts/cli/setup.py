"""`athlete setup`: choosing a model. Nothing is saved until every question has its answer."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from athlete.errors import SettingsError, UsageError

from .context import note, run

if TYPE_CHECKING:
    from athlete.boundary.setup import Preset
    from athlete.config import Home, Settings

# What was true of the last server must not be applied to the next.
_FORGOTTEN = dict.fromkeys(("preset", "api", "context_window", "input_price", "output_price"), "")


def setup() -> None:
    """Choose a model: a provider's, any server's, or one on this machine that needs no key."""
    from athlete.boundary.setup import PRESETS, found_keys
    from athlete.config import Home, load

    home = Home.locate()
    settings, keys = load(home), found_keys(home)
    choice = _choose(keys)
    if choice == "local":
        answers = _local(home, settings)
    elif choice in PRESETS:
        answers = _preset(home, PRESETS[choice], keys.get(choice))
    else:
        answers = _server(settings, choice)
    _save(home, answers)
    print(f"Saved in {home.root}. For your phone: athlete telegram setup, or athlete weixin login")


def _choose(keys: dict[str, str]) -> str:
    """A preset's name, or a URL."""
    from athlete.boundary.setup import PRESETS, models

    offers = {name: f"with the key in {variable}" for name, variable in keys.items()}
    offers["local"] = f"on this machine, with no key: {models.DEFAULT_IN_WORDS}"
    for name, preset in PRESETS.items():
        offers.setdefault(name, f"your own, at {preset.url}" if preset.is_free else "needs a key")
    numbered = {str(number): name for number, name in enumerate(offers, 1)}
    print("Which model should Athlete use?")
    for number, name in numbered.items():
        print(f"{number:>4}  {name:<12}{offers[name]}")
    while True:
        answer = typer.prompt("A number, or any server's URL", "1").strip()
        if (name := numbered.get(answer, answer.lower())) in offers:
            return name
        if answer.startswith(("http://", "https://")):
            if _is_valid("base_url", answer):
                return str(answer)
        else:
            note(f"Type 1 to {len(offers)}, or a URL that starts with http:// or https://")


def _server(settings: "Settings", url: str) -> dict[str, str]:
    is_same = url.rstrip("/") == settings.provider.base_url
    model = _ask("model", "The model's name", settings.provider.model if is_same else None)
    empty = "keeps the saved one" if is_same and settings.provider.api_key else "if it needs none"
    key = _ask("api_key", f"The API key (hidden; empty {empty})", "")
    if is_same:
        return {"model": model} | ({"api_key": key} if key else {})
    return _FORGOTTEN | {"base_url": url, "model": model, "api_key": key}


def _preset(home: "Home", preset: "Preset", found: str | None) -> dict[str, str]:
    from athlete.config.editing import set_secret

    hint = f", which starts with {preset.family[0]}" if preset.family else ""
    model = _ask("model", f"The model's name{hint}").removeprefix(f"{preset.name}/")
    if not (found or preset.is_free):
        # Under its usual name the key goes to its own provider alone, whatever is chosen later.
        key = _ask("api_key", "The API key (hidden)")
        set_secret(home, f"{preset.variables[0]}_API_KEY", key)
    return _FORGOTTEN | {"api_key": "", "base_url": "", "model": f"{preset.name}/{model}"}


def _local(home: "Home", settings: "Settings") -> dict[str, str]:
    from athlete.boundary.setup import models, runtime

    question = "A .gguf file, or OWNER/REPO:QUANT on Hugging Face"
    name = _ask("model", question, models.DEFAULT).removeprefix("local/")
    if models.is_path(name):
        name = str(Path(name).expanduser().absolute())
    home.create()
    if not runtime.find(home, settings.local):
        _install_runtime(home)
    run(_try_out(home, settings, name))
    return _FORGOTTEN | {"model": f"local/{name}"}


def _install_runtime(home: "Home") -> None:
    from athlete.boundary.setup import runtime

    installer = runtime.installer(home)
    if not (installer and typer.confirm(f"Install llama.cpp {installer.in_words}?", default=True)):
        raise UsageError(
            f"A local model needs llama.cpp. Install it, and run `athlete setup` again:\n"
            f"  {runtime.BY_HAND}"
        )
    print("Installing llama.cpp. This can take a few minutes.", flush=True)
    installer.install(home)


async def _try_out(home: "Home", settings: "Settings", name: str) -> None:
    """Download and load the model, so that what is saved is known to start."""
    from athlete.boundary.setup import LocalServer

    from .display import StatusLines

    local = LocalServer(home, settings)
    try:
        await local.url(name, StatusLines(note).show)
    finally:
        await local.close()


def _ask(key: str, question: str, default: str | None = None) -> str:
    secret = key == "api_key"
    while True:
        answer: str = typer.prompt(question, default, hide_input=secret, show_default=not secret)
        if ((answer := answer.strip()) or default == "") and _is_valid(key, answer):
            return answer


def _is_valid(key: str, answer: str) -> bool:
    from athlete.config.loader import validate
    from athlete.config.sources import Given

    try:
        validate({f"provider.{key}": Given(answer, "Try again")})
    except SettingsError as error:
        note(str(error))
        return False
    return True


def _save(home: "Home", answers: dict[str, str]) -> None:
    from athlete.config import loader, set_value
    from athlete.config.settings import variable

    given = loader.gather(home)
    # The old key goes first and the new one last, so that no crash pairs a key with another's URL.
    steps = [("api_key", "")] if "api_key" in answers else []
    steps += sorted(answers.items(), key=lambda answer: answer[0] == "api_key")
    for name, value in steps:
        if value or f"provider.{name}" in given:
            set_value(home, f"provider.{name}", value)
    for name, value in answers.items():
        overriding = variable(f"provider.{name}")
        if (os.environ.get(overriding) or value) != value:
            note(f"{overriding} in the environment overrides what was saved. Unset it.")
