"""Single sign-on against a provider on loopback."""

import base64
import hashlib
import time
from urllib.parse import parse_qsl, urlencode

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey, KeySet

from onward.jobs import tables
from tests.server.support import listening


class Provider:
    def __init__(self):
        self.key = self.signing_key = ECKey.generate_key("P-256", {"kid": "one"})
        self.claims, self.groups, self.asked = {}, ["platform"], {}

    def __call__(self, request):
        match request.route:
            case "/.well-known/openid-configuration":
                names = "authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri"
                return 200, {"issuer": self.url} | {name: f"{self.url}/{name}" for name in names}
            case "/authorization_endpoint":
                self.asked = request.query
                back = f"{self.asked['redirect_uri']}?{urlencode({'code': 'the-code', 'state': self.asked['state']})}"
                return 302, {}, {"Location": back}
            case "/token_endpoint":
                return self._token(request, dict(parse_qsl(request.body.decode())))
            case "/userinfo_endpoint":
                return 200, {"sub": self.claims.get("sub", "42"), "groups": self.groups}
        return 200, KeySet([self.key]).as_dict(private=False)

    def _token(self, request, form):
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
        is_client = request.headers["Authorization"] == f"Basic {base64.b64encode(b'onward:client-secret').decode()}"
        if not is_client or (form["code"], challenge.rstrip("=")) != ("the-code", self.asked["code_challenge"]):
            return 400, {}
        claims = {"iss": self.url, "aud": ["onward"], "sub": "42", "exp": int(time.time()) + 60}
        claims |= {"nonce": self.asked["nonce"], "preferred_username": "zoe"} | self.claims
        return 200, {
            "access_token": "a",
            "id_token": jwt.encode({"alg": "ES256", "kid": "one"}, claims, self.signing_key),
        }


@pytest.fixture
def provider(server):
    with listening(made := Provider()) as made.url:
        server.credential("sso", "secret", value="client-secret")
        roles = {"platform": ["ops", "designer"], "visitors": []}
        server.project.write(
            "onward.yml", {"oidc": {"issuer": made.url, "client_id": "onward", "credential": "sso", "roles": roles}}
        )
        yield made


def sign_in(server, next_page="/jobs/1"):
    browser = server.client()
    landing = browser.get("oidc/start", params={"next": next_page}, follow_redirects=True).url
    assert landing.port == server.port
    return browser.read("session")["user"], landing


def test_groups_become_roles_at_each_sign_in(server, provider):
    assert server.client().read("session")["single_sign_on"]
    provider.claims = {"sub": f"at {provider.url}", "preferred_username": "zed"}
    user, landing = sign_in(server)
    assert (user["username"], user["roles"], landing.path) == ("zed", ["designer", "ops"], "/jobs/1")
    provider.groups = ["visitors"]
    again, landing = sign_in(server, "//127.0.0.1:1/")
    assert (again["id"], again["roles"], landing.path) == (user["id"], [], "/")
    server.admin.ask("PATCH", "users/zed", {"disabled": True})
    assert sign_in(server)[0] is None


@pytest.mark.parametrize(
    "change",
    [
        {"claims": {"aud": "another"}},
        {"claims": {"iss": "https://another.example"}},
        {"claims": {"nonce": "replayed"}},
        {"claims": {"exp": 1}},
        {"claims": {"preferred_username": "admin"}},
        {"groups": ["strangers"]},
        {"signing_key": ECKey.generate_key("P-256", {"kid": "one"})},
    ],
    ids=range(7),
)
def test_a_sign_in_that_does_not_hold_up_is_refused(server, provider, change):
    vars(provider).update(change)
    user, landing = sign_in(server)
    assert (user, "sign_in_error" in landing.params) == (None, True)


def test_a_sign_in_cannot_be_finished_in_another_browser(server, provider):
    one, other = server.client(), server.client()
    other.get("oidc/start")
    callback = one.get(one.get("oidc/start").headers["Location"]).headers["Location"]
    for browser in other, server.client():
        assert "sign_in_error" in browser.get(callback).headers["Location"]


def test_a_token_rests_while_its_user_stays_away_from_the_provider(server, provider):
    provider.claims = {"sub": f"at {provider.url}", "preferred_username": "rare"}
    sign_in(server)
    script = server.client(server.admin.ask("POST", "tokens", {"username": "rare"})["token"])
    assert script.get("jobs").status_code == 200
    with server.store() as session:
        for column in tables.audit.c.time, tables.users.c.created:
            session.execute(column.table.update().filter_by(username="rare").values({column: column - 31 * 86_400}))
    assert "not signed in for 30 days" in script.ask("GET", "jobs", expect=403)["detail"]
    sign_in(server)
    assert script.get("jobs").status_code == 200
