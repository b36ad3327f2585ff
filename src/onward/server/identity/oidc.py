"""Single sign-on: OpenID Connect's authorization code flow, with PKCE."""

import base64
import hashlib
import secrets
import time
from typing import Any
from urllib.parse import quote_plus

import httpx
from joserfc import jwt
from joserfc.errors import JoseError
from joserfc.jwk import KeySet
from msgspec import Struct

from onward.workflow.model import Provider
from onward.workflow.problems import Forbidden, Refused

ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512"]
ATTEMPT_SECONDS = 600
CLOCK_SECONDS = 60
EVERYBODY = "*"


class Attempt(Struct, frozen=True):
    """What the browser keeps, encrypted, while it is away at the provider."""

    state: str
    nonce: str
    verifier: str
    redirect_uri: str
    next: str
    began: float


class Person(Struct, frozen=True):
    subject: str
    username: str
    roles: list[str]


def begin(provider: Provider, redirect_uri: str, next_page: str) -> tuple[str, Attempt]:
    """Return the address to send the browser to."""
    state, nonce, verifier = (secrets.token_urlsafe(32) for _ in range(3))
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).rstrip(b"=").decode()
    query = {
        "response_type": "code",
        "client_id": provider.client_id,
        "redirect_uri": redirect_uri,
        "scope": " ".join(provider.scopes),
        "state": state,
        "nonce": nonce,
        "code_challenge": challenge,
        "code_challenge_method": "S256",
    }
    url = httpx.URL(_discover(provider)["authorization_endpoint"]).copy_merge_params(query)
    return str(url), Attempt(state, nonce, verifier, redirect_uri, next_page, time.time())


def finish(provider: Provider, secret: str | None, attempt: Attempt, state: str, code: str) -> Person:
    if (
        not secrets.compare_digest(state.encode(), attempt.state.encode())
        or time.time() - attempt.began > ATTEMPT_SECONDS
    ):
        raise Forbidden("this sign-in was not begun in this browser, or took too long")
    about = _discover(provider)
    form = {"grant_type": "authorization_code", "code": code, "redirect_uri": attempt.redirect_uri}
    form |= {"code_verifier": attempt.verifier, "client_id": provider.client_id}
    login = (quote_plus(provider.client_id), quote_plus(secret)) if secret else None
    if secret and "client_secret_basic" not in about.get(
        "token_endpoint_auth_methods_supported", ["client_secret_basic"]
    ):
        form, login = form | {"client_secret": secret}, None
    granted = _ask("POST", about["token_endpoint"], data=form, auth=login)
    claims = _verified(provider, about, str(granted.get("id_token")), attempt.nonce)
    if not {provider.username_claim, provider.groups_claim} <= claims.keys() and about.get("userinfo_endpoint"):
        more = _ask(
            "GET", about["userinfo_endpoint"], headers={"Authorization": f"Bearer {granted.get('access_token')}"}
        )
        claims = (more if more.get("sub") == claims["sub"] else {}) | claims
    return person(provider, claims)


def person(provider: Provider, claims: dict[str, Any]) -> Person:
    """A provider may know the whole world, so only the groups that onward.yml names get in."""
    groups = claims.get(provider.groups_claim)
    groups = [EVERYBODY, *(groups if isinstance(groups, list) else [groups])]
    known = [group for group in groups if isinstance(group, str) and group in provider.roles]
    if not known:
        raise Forbidden("you are in no group that has access to this server")
    if not isinstance(username := claims.get(provider.username_claim), str):
        raise Refused(f'the provider sent no claim "{provider.username_claim}"')
    roles = sorted({role for group in known for role in provider.roles[group]})
    return Person(f"{provider.issuer.rstrip('/')} {claims['sub']}", username, roles)


def _verified(provider: Provider, about: dict[str, Any], id_token: str, nonce: str) -> dict[str, Any]:
    keys: Any = _ask("GET", about["jwks_uri"])
    expected = jwt.JWTClaimsRegistry(
        leeway=CLOCK_SECONDS,
        iss={"essential": True, "value": about["issuer"]},
        aud={"essential": True, "value": provider.client_id},
        azp={"value": provider.client_id},
        nonce={"essential": True, "value": nonce},
        sub={"essential": True},
        exp={"essential": True},
    )
    try:
        claims = jwt.decode(id_token, KeySet.import_key_set(keys), algorithms=ALGORITHMS).claims
        expected.validate(claims)
    except (JoseError, ValueError, KeyError, TypeError) as error:
        raise Forbidden(f"the provider's ID token is not valid: {error}") from None
    return claims


def _discover(provider: Provider) -> dict[str, Any]:
    about = _ask("GET", f"{provider.issuer.rstrip('/')}/.well-known/openid-configuration")
    if not all(
        isinstance(about.get(key), str) for key in ("issuer", "authorization_endpoint", "token_endpoint", "jwks_uri")
    ):
        raise Refused("the provider's description lacks an endpoint")
    if about["issuer"].rstrip("/") != provider.issuer.rstrip("/"):
        raise Refused(f"the provider calls itself {about['issuer']}, and not {provider.issuer}")
    return about


def _ask(method: str, url: str, **options: Any) -> dict[str, Any]:
    try:
        return dict(httpx.request(method, url, timeout=10, **options).raise_for_status().json())
    except httpx.HTTPStatusError as error:
        raise Refused(f"the provider answered {error.response.status_code} at {url}") from None
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, TypeError) as error:
        raise Refused(f"the provider gave no usable answer at {url} ({type(error).__name__})") from None
