"""Set-up's first step: a model. Nothing is saved until it has answered a real call."""

import os
from contextlib import suppress
from pathlib import Path

from athlete.boundary.setup import PRESETS, found_keys, listed, models, running, runtime, try_model
from athlete.config import Home, Settings, load, loader, set_value
from athlete.config.editing import set_secret
from athlete.config.settings import variable
from athlete.config.sources import Given
from athlete.errors import AthleteError, SettingsError, UsageError
from athlete.language import tr

from .asking import InputEnded, ask, choose, confirm
from .commentary import StatusLines
from .context import note, run
from .display import plain

Answers = dict[str, str]  # provider settings by name; an empty one is cleared

# What was true of the last server must not be applied to the next.
_OF_A_SERVER = ("base_url", "api_key", "preset", "api", "context_window")
_FORGOTTEN = dict.fromkeys((*_OF_A_SERVER, "input_price", "output_price"), "")
_MOST_SHOWN = 9
_SECONDS = 90  # a server of your own may have to load the model first


def by_asking(home: Home) -> None:
    keys, servers = found_keys(home), run(running(home))
    while True:
        choice = _choose(load(home), keys, servers)
        if choice in ("en", "zh"):
            set_value(home, "language", choice)
            continue
        try:
            return _settle(home, _answers(home, choice, keys))
        except InputEnded:
            raise
        except AthleteError as error:
            note(plain(f"✗ {error}"))
            keys.pop(choice, None)  # so that another key can be typed


def unasked(home: Home, model: str | None, url: str | None) -> None:
    """From the options and the environment; else the model that is set, else the first found."""
    provider = load(home).provider
    exported = {
        name: value
        for name in (*_FORGOTTEN, "model")
        if (value := os.environ.get(variable(f"provider.{name}")))
    }
    if not (model or url or provider.model):
        if not (found := [*found_keys(home), *run(running(home))]):
            raise UsageError(tr("No key or model server was found. Give --model, or --base-url."))
        model = _suggested(home, {"model": f"{found[0]}/any"}, prefix=f"{found[0]}/")
    answers = exported | ({"model": model} if model else {})
    if url and url.rstrip("/") != provider.base_url:
        answers = _FORGOTTEN | ({} if "base_url" in exported else exported) | {"base_url": url}
        answers["model"] = model or _suggested(home, answers | {"model": "any"})
    elif model and not url and model.partition("/")[0] in PRESETS:
        answers = _FORGOTTEN | answers
    _settle(home, answers)


def _suggested(home: Home, answers: Answers, prefix: str = "") -> str:
    if not (names := run(listed(home, _candidate(home, answers)))):
        raise UsageError(tr("The server lists no model. Check its key, or give --model."))
    return prefix + names[0]


def _choose(settings: Settings, keys: dict[str, str], servers: dict[str, list[str]]) -> str:
    """A preset's name, a URL, "keep", or a language to switch to."""
    offers = {"keep": settings.provider.model} if settings.provider.model else {}
    offers |= {name: tr("with the key in {name}", name=it) for name, it in keys.items()}
    offers |= {name: tr("running, with {model}", model=it[0]) for name, it in servers.items()}
    offers["local"] = tr("on this machine, with no key: {model}", model=tr(models.DEFAULT_IN_WORDS))
    for name, preset in PRESETS.items():
        offers.setdefault(name, tr("a server of your own") if preset.is_free else tr("needs a key"))
    lines = {name: f"{name:<12}{words}" for name, words in offers.items()}
    heading = tr("Which model should Athlete use? (中文请输入 zh)")
    while True:
        answer = choose(heading, lines, tr("A number, or any server's URL"))
        if answer.startswith(("http://", "https://")):
            return answer
        if answer.lower() in (*offers, "en", "zh"):
            return answer.lower()
        note(tr("Type a number, or a URL that starts with http:// or https://"))


def _answers(home: Home, choice: str, keys: dict[str, str]) -> Answers:
    if choice == "keep":
        return {}
    if choice == "local":
        return _local(home)
    if choice not in PRESETS:
        return _server(home, choice.rstrip("/").removesuffix("/chat/completions"))
    answers = _FORGOTTEN | {"model": f"{choice}/any"}
    if not (choice in keys or PRESETS[choice].is_free):
        answers["api_key"] = _key(home, tr("The API key (hidden)"), None)
    name = _model(run(listed(home, _candidate(home, answers))))
    return answers | {"model": f"{choice}/{name.removeprefix(f'{choice}/')}"}


def _server(home: Home, url: str) -> Answers:
    provider, answers = load(home).provider, _FORGOTTEN | {"base_url": url, "model": "any"}
    _candidate(home, answers)
    if url == provider.base_url and provider.api_key:
        key = _key(home, tr("The API key (hidden; empty keeps the saved one)"), "")
        answers = {"model": "any"} | ({"api_key": key} if key else {})
    else:
        answers["api_key"] = _key(home, tr("The API key (hidden; empty if it needs none)"), "")
    names = run(listed(home, _candidate(home, answers)))
    if not (names or url.endswith("/v1")):
        longer = answers | {"base_url": f"{url}/v1"}
        if names := run(listed(home, _candidate(home, longer))):
            answers = longer
    return answers | {"model": _model(names)}


def _key(home: Home, question: str, default: str | None) -> str:
    while True:
        key = ask(question, default, hidden=True)
        with suppress(SettingsError):
            _candidate(home, {"api_key": key})
            return key
        note(tr("No key has a space or such a character. Copy it again."))


def _model(names: list[str]) -> str:
    if not names:
        return ask(tr("The model's name"))
    offers = {name: name for name in names[:_MOST_SHOWN]}
    return choose(tr("Which of its models?"), offers, tr("A number, or any model's name"))


def _local(home: Home) -> Answers:
    question = tr("A .gguf file, or OWNER/REPO:QUANT on Hugging Face")
    name = ask(question, models.DEFAULT).removeprefix("local/")
    if models.is_path(name):
        name = str(Path(name).expanduser().absolute())
    if not runtime.find(home, load(home).local):
        installer = runtime.installer(home)
        question = tr("Install llama.cpp {how}?", how=installer and installer.in_words)
        if not (installer and confirm(question, default=True)):
            said = tr("A local model needs llama.cpp. To install it: {how}", how=runtime.BY_HAND)
            raise UsageError(said)
        print(tr("Installing llama.cpp. This can take a few minutes."), flush=True)
        installer.install(home)
    return _FORGOTTEN | {"model": f"local/{name}"}


def _candidate(home: Home, answers: Answers) -> Settings:
    """The settings as they would be."""
    given = loader.gather(home)
    for name, value in answers.items():
        given.pop(f"provider.{name}", None)
        if value:
            given[f"provider.{name}"] = Given(value, tr("Nothing was saved"))
    return loader.validate(given)


def _settle(home: Home, answers: Answers) -> None:
    settings = _candidate(home, answers)
    home.create()
    print(plain(tr("Trying {model}...", model=settings.provider.model)), flush=True)
    print(plain(f"✓ {run(try_model(home, settings, _SECONDS, StatusLines(note).show))}"))
    if answers:
        _save(home, answers)
        print(tr("Saved in {path}.", path=home.root))


def _save(home: Home, answers: Answers) -> None:
    given = loader.gather(home)
    preset = PRESETS.get(answers.get("model", "").partition("/")[0])
    if preset and preset.variables and answers.get("api_key") and answers.get("base_url") == "":
        # Under its usual name a key goes to its own provider alone, whatever is chosen later.
        usual = f"{preset.variables[0]}_API_KEY"
        if not os.environ.get(usual):
            set_secret(home, usual, answers["api_key"])
            answers = answers | {"api_key": ""}
    # The old key goes first and the new one last, so that no crash pairs a key with another's URL.
    steps = [("api_key", "")] if "api_key" in answers else []
    steps += sorted(answers.items(), key=lambda answer: answer[0] == "api_key")
    for name, value in steps:
        if value or f"provider.{name}" in given:
            set_value(home, f"provider.{name}", value)
    for name, value in answers.items():
        overriding = variable(f"provider.{name}")
        if (os.environ.get(overriding) or value) != value:
            note(
                tr("{name} in the environment overrides what was saved. Unset it.", name=overriding)
            )
