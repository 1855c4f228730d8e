"""`athlete setup`: choosing a model."""

import typer

from athlete.errors import SettingsError

from .context import note

_QUESTIONS = {
    "provider.base_url": "The server's URL, such as https://api.deepseek.com",
    "provider.model": "The model's name",
    "provider.api_key": "The API key (hidden; empty if it needs none)",
}


def setup() -> None:
    """Choose a model, on any server that speaks Chat Completions."""
    from athlete.config import Home, load, set_value

    home = Home.locate()
    settings = load(home)
    print("Which model should Athlete use?")
    for key, question in _QUESTIONS.items():
        secret = key.endswith("key")
        default = "" if secret else settings.value(key) or None
        while answer := typer.prompt(question, default, hide_input=secret, show_default=not secret):
            try:
                set_value(home, key, answer)
                break
            except SettingsError as error:
                note(str(error))
    print(f"Saved in {home.root}. For your phone: athlete telegram setup, or athlete weixin login")
