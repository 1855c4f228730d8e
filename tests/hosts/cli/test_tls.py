"""The command keeps aiohttp from reading the system's certificates, and must still go by them."""

import shutil
import ssl
import subprocess

import pytest

from tests.fakes.model import use


@pytest.fixture
async def certificate(install, model, tmp_path):
    """The model's, which it signed itself."""
    if not shutil.which("openssl"):
        pytest.skip("needs openssl")
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=model"
    names = "-addext", f"subjectAltName=IP:{model.host}"
    subprocess.run([*request.split(), *names, "-keyout", key, "-out", certificate], check=True)
    await model.stop()
    model.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    model.tls.load_cert_chain(certificate, key)
    await model.start()
    install.env["ATHLETE_PROVIDER__BASE_URL"] = f"{model.url}/v1"
    return certificate


async def test_only_a_trusted_server_is_spoken_to(unforked, install, model, certificate):
    untrusting = await install.start("run", "hello", stdin=subprocess.DEVNULL)
    await untrusting.prints("CERTIFICATE_VERIFY_FAILED")
    await untrusting.kill()
    assert not model.requests

    install.allow_everything()
    install.env["SSL_CERT_FILE"] = str(certificate)
    model.will(use("run_shell", command='echo "$SSL_CERT_FILE,$FROZENLIST_NO_EXTENSIONS"'), "Done")
    assert (await install.run("run", "hello")).words == "Done\n"
    assert model.heard("tool") == [f"[exit code 0]\n{certificate},"]
