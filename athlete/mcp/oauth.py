"""OAuth, which the SDK speaks. A turn only uses and refreshes tokens; a person gets them."""

import asyncio
import secrets
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from urllib.parse import parse_qs

import httpx2
from aiohttp import web
from mcp.client import oauth as sdk
from mcp.client.auth.extensions.client_credentials import SignedJWTParameters

from athlete import redaction
from athlete.config import Home
from athlete.errors import AthleteError, SettingsError
from athlete.language import tr
from athlete.mcp.entries import IdentityProvider, OAuth, Spec

Visit = Callable[[str], Awaitable[str]]
"""Sends the person to a URL, and returns the address that they paste back, if they ever do."""

_LOGIN_SECONDS = 600
_TOKEN_TYPE = "urn:ietf:params:oauth:token-type"


class _Store(sdk.FileOAuthStore):
    """The SDK's file, at 0600. Each token is known as a secret before it is used."""

    async def get(self, key: sdk.StoreKey) -> str | None:
        _register(key, value := await super().get(key))
        return value

    async def compare_and_set(
        self, key: sdk.StoreKey, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        _register(key, value)  # a refreshed token is used without being read back
        return await super().compare_and_set(key, expected, value, ttl)


def _register(key: sdk.StoreKey, value: str | None) -> None:
    if value and key.kind.endswith("tokens"):
        with suppress(ValueError):
            if tokens := sdk.StoredTokens.model_validate_json(value).tokens:
                redaction.register(tokens.access_token)
                redaction.register(tokens.refresh_token or "")


async def auth_for(spec: Spec, home: Home) -> sdk.UserAuth:
    """It has no handler, so a request that needs a login fails at once."""
    options, issuer = spec.oauth, spec.oauth.issuer
    if options.client_id and not issuer:
        found = await _auth(spec, home, sdk.ServerSettings()).discover()
        issuer = found.authorization_server.issuer
        if options.client_secret or options.private_key:  # a server must not choose who gets it
            raise SettingsError(
                tr('its "oauth" needs an "issuer". The server names {issuer}', issuer=issuer)
            )
    try:
        return _auth(spec, home, _settings(options, issuer))
    except ValueError as error:
        raise SettingsError(tr('its "oauth" is not valid: {error}', error=error)) from None


async def log_in(spec: Spec, home: Home, challenge: dict[str, str] | None, visit: Visit) -> None:
    """The browser comes back to a port of this machine. Over SSH it cannot, and is pasted."""
    port, session = spec.oauth.callback_port, secrets.token_hex(16)
    try:
        auth = await auth_for(spec, home)
        if (await auth.get_settings()).grant:
            raise SettingsError(
                tr("This server takes the credentials in its entry, with no login.")
            )
        with socket.create_server(("127.0.0.1", port or 0)) as listener:
            bound = listener.getsockname()[1]
            back = f"http://127.0.0.1:{bound}/{{issuer_hash}}/callback"
            request = await auth.start_authorization(
                sdk.Challenge(server_url=spec.url, params=challenge) if challenge else None,
                session_id=session,
                redirect_uri=back if port is None else f"http://localhost:{bound}/callback",
            )
            address = await _redirected(listener, request, visit)
        await auth.finish_authorization(address, session_id=session)
    except sdk.PreRegistrationRequiredError as error:
        raise AthleteError(
            tr(
                "{issuer} registers no clients by itself. Register one there and put it in the "
                'entry\'s "oauth", or give the entry an Authorization header.',
                issuer=error.issuer,
            )
        ) from None
    except (sdk.OAuthError, OSError) as error:
        raise AthleteError(tr("The login failed: {error}.", error=str(error).rstrip("."))) from None


async def log_out(spec: Spec, home: Home) -> None:
    try:
        await _auth(spec, home, sdk.ServerSettings()).delete_tokens()
    except sdk.OAuthError as error:
        raise AthleteError(tr("The tokens were not deleted: {error}.", error=error)) from None


def _auth(spec: Spec, home: Home, settings: sdk.ServerSettings) -> sdk.UserAuth:
    app = sdk.OAuthApp(
        "Athlete",
        store=_Store(home.mcp, encryption_key=None),
        client_metadata_url=spec.oauth.client_metadata_url,
        server_settings={spec.url: settings},
    )
    return app.auth(spec.url, user_id="owner")


def _settings(options: OAuth, issuer: str) -> sdk.ServerSettings:
    client = signer = None
    if options.private_key:
        signer = SignedJWTParameters(
            issuer=options.client_id,
            subject=options.client_id,
            signing_key=options.private_key,
            signing_algorithm=options.signing_algorithm,
        ).create_assertion_provider()
    if options.client_id:
        client = sdk.RegisteredClient(
            issuer=issuer,
            client_id=options.client_id,
            client_secret=options.client_secret or None,
            assertion_provider=signer,
        )
    grant: sdk.Grant | None = None
    if options.identity_provider:
        grant = sdk.jwt_bearer(partial(_exchange, options.identity_provider))
    elif options.grant == "client_credentials":
        grant = sdk.client_credentials
    return sdk.ServerSettings(
        client=client,
        issuer=options.issuer or None,
        skip_issuer_metadata_validation=options.skip_issuer_check,
        grant=grant,
        scopes=options.scopes or ([] if grant else None),
        allow_fixed_redirect_uri=options.callback_port is not None,
    )


async def _exchange(provider: IdentityProvider, wanted: sdk.GrantContext) -> str:
    """Trade a company's ID token for a grant to this one server (RFC 8693)."""
    form = {
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange",
        "requested_token_type": f"{_TOKEN_TYPE}:id-jag",
        "subject_token_type": f"{_TOKEN_TYPE}:id_token",
        "subject_token": provider.id_token,
        "client_id": provider.client_id,
        "audience": wanted.issuer,
        "resource": wanted.resource,
    }
    async with httpx2.AsyncClient() as client:
        response = await client.post(provider.token_endpoint, data=form)
    return str(response.raise_for_status().json()["access_token"])


async def _redirected(
    listener: socket.socket, request: sdk.AuthorizationRequest, visit: Visit
) -> str:
    """The address that the browser ended at, whichever way it gets here first."""
    arrived: asyncio.Future[str] = asyncio.Future()

    def is_answer(address: str) -> bool:
        query = address.partition("#")[0].partition("?")[2]  # `urlsplit` raises on a bad paste
        return parse_qs(query).get("state") == [request.state]

    async def receive(visitor: web.BaseRequest) -> web.Response:
        if arrived.done() or not is_answer(address := f"http://{visitor.host}{visitor.raw_path}"):
            return web.Response(status=404)
        arrived.set_result(address)
        return web.Response(text=tr("Athlete has the answer. You can close this tab."))

    runner = web.ServerRunner(web.Server(receive, access_log=None), shutdown_timeout=1)
    await runner.setup()
    await web.SockSite(runner, listener).start()
    pasted = asyncio.ensure_future(visit(request.url))
    try:
        done, _ = await asyncio.wait(
            [arrived, pasted], timeout=_LOGIN_SECONDS, return_when=asyncio.FIRST_COMPLETED
        )
    finally:
        pasted.cancel()
        await runner.cleanup()
    if not done:
        raise AthleteError(tr("Nobody logged in within 10 minutes. Start again."))
    if not is_answer(address := done.pop().result().strip()):
        raise AthleteError(
            tr("That is not the whole address that this login ended at. Start again.")
        )
    return address
