import pytest

from athlete.errors import SettingsError, UsageError
from athlete.providers import Catalog
from athlete.redaction import redact

MINIMAX = "https://api.minimax.io/anthropic"
ROUTER = "https://openrouter.ai/api/v1"


@pytest.fixture
def catalog(configure):
    return lambda **given: Catalog(*configure(**given))


@pytest.mark.parametrize(
    ("given", "name", "id", "api"),
    [
        ({"model": "anthropic/claude-x"}, "anthropic/claude-x", "claude-x", "anthropic"),
        ({"model": "openai/gpt-x"}, "openai/gpt-x", "gpt-x", "responses"),
        ({"model": "openai/gpt-x", "api": "chat"}, "openai/gpt-x", "gpt-x", "chat"),
        ({"model": "k2", "base_url": "https://api.moonshot.cn/v1"}, "kimi/k2", "k2", "chat"),
        ({"model": "q", "base_url": "http://nas:11434/v1"}, "ollama/q", "q", "chat"),
        ({"model": "m", "base_url": MINIMAX}, "minimax/m", "m", "anthropic"),
        ({"model": "m", "base_url": "http://nas/v1", "preset": "vllm"}, "vllm/m", "m", "chat"),
        ({"model": "openai/oss", "base_url": "http://nas/v1"}, "openai/oss", "openai/oss", "chat"),
        ({"model": "openai/x", "base_url": ROUTER}, "openrouter/openai/x", "openai/x", "chat"),
        ({"model": "openrouter/auto"}, "openrouter/openrouter/auto", "openrouter/auto", "chat"),
    ],
)
def test_the_preset_comes_from_the_setting_the_prefix_or_the_host(catalog, given, name, id, api):
    models = catalog(api_key="sk-configured", **given)
    model = models.resolve()
    assert (model.name, model.id, model.server.api) == (name, id, api)
    assert model.is_configured
    assert models.resolve(model.name) == model


def test_each_key_goes_only_to_its_own_server(catalog, tmp_path):
    (tmp_path / ".env").write_text("ANTHROPIC_API_KEY=sk-anthropic\n")
    models = catalog(
        model="deepseek/a",
        api_key="sk-configured",
        fallback="b, anthropic/c, kimi/d, ollama/e",
        MOONSHOT_API_KEY="sk-kimi",
        OPENAI_API_KEY="sk-openai",
    )
    keys = [it.server.key for it in models.fallbacks()]
    assert keys == ["sk-configured", "sk-anthropic", "sk-kimi", ""]
    assert "sk-kimi" not in redact("sk-kimi") + repr(models.fallbacks())


@pytest.mark.parametrize(
    "url", ["https://example.com/v1", "https://api.openai.com.example/v1", "http://api.openai.com"]
)
def test_a_usual_key_does_not_follow_its_preset_to_another_url(catalog, url):
    models = catalog(model="m", preset="openai", base_url=url, OPENAI_API_KEY="sk-openai")
    assert models.resolve().server.key == ""


def test_a_port_does_not_make_a_server_the_providers_own(catalog):
    models = catalog(model="m", base_url="https://example.com:11434/v1", OLLAMA_API_KEY="sk-mine")
    assert (models.resolve().preset, models.resolve().server.key) == ("ollama", "")


def test_a_usual_url_variable_moves_the_server_and_its_key(catalog):
    url = "http://127.0.0.1:1/v1"
    model = catalog(model="m", OPENAI_BASE_URL=f"{url}/", OPENAI_API_KEY="sk-openai").resolve()
    assert (model.server.url, model.server.key, model.server.api) == (url, "sk-openai", "chat")
    assert not model.is_remote


def test_a_bare_name_finds_its_maker_if_that_key_is_set(catalog):
    models = catalog(model="claude-x", OPENAI_API_KEY="sk-openai", ANTHROPIC_API_KEY="sk-anthropic")
    assert models.resolve().name == "anthropic/claude-x"


def test_on_a_router_a_vendor_name_is_its_own_unless_that_vendor_has_a_key(catalog):
    models = catalog(model="openrouter/a/b", api_key="sk-router", DEEPSEEK_API_KEY="sk-deep")
    assert models.resolve("anthropic/c").name == "openrouter/anthropic/c"
    assert models.resolve("deepseek/d").server.key == "sk-deep"
    assert models.resolve("openrouter/deepseek/d").server.key == "sk-router"


def test_only_what_you_run_yourself_is_free(catalog):
    models = catalog(model="m", base_url="http://127.0.0.1:1")
    names = ("m", "ollama/m", "llama.cpp/m", "vllm/m", "local/m")
    assert [models.resolve(it).is_free for it in names] == [False, True, True, True, True]


@pytest.mark.parametrize(
    ("given", "named"),
    [
        ({}, "athlete setup"),
        ({"model": "m"}, "provider.base_url"),
        ({"model": "gpt-x", "api_key": "sk-whose", "OPENAI_API_KEY": "sk-o"}, "provider.base_url"),
        ({"model": "gemini/x"}, "GEMINI_API_KEY"),
        ({"model": "gemini/x", "GEMINI_API_KEY": "two words"}, "GEMINI_API_KEY is not valid"),
        ({"model": "ollama/x", "OLLAMA_BASE_URL": "nas:11434"}, "OLLAMA_BASE_URL is not valid"),
        ({"model": "m", "preset": "nonesuch"}, "provider.preset"),
        ({"model": "ollama/x", "fallback": "glm/y"}, "provider.fallback.*ZHIPUAI_API_KEY"),
    ],
)
def test_what_is_missing_or_wrong_is_named(catalog, given, named):
    models = catalog(**given)
    with pytest.raises(SettingsError, match=named):
        [models.resolve(), *models.fallbacks()]


@pytest.mark.parametrize("choice", ["ollama/", "ollama", "a\nb", "x" * 501])
def test_a_name_that_cannot_be_a_model_is_refused(catalog, choice):
    with pytest.raises(UsageError):
        catalog(model="vllm/m").resolve(choice)
