"""What a host needs to help a person choose a model, before there is an Athlete to open."""

from athlete.config import Home, loader
from athlete.providers.local import LocalServer, models, runtime
from athlete.providers.presets import PRESETS, Preset

__all__ = ["PRESETS", "LocalServer", "Preset", "found_keys", "models", "runtime"]


def found_keys(home: Home) -> dict[str, str]:
    """For each preset whose usual key variable is set, that variable's name."""
    known = {name for name, given in loader.variables(home).items() if given.value}
    return {
        preset.name: name
        for preset in PRESETS.values()
        for start in reversed(preset.variables)
        if (name := f"{start}_API_KEY") in known
    }
