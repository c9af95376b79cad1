import re

import pytest
from sqlalchemy import select

from app.access.tables import tokens
from app.access.tokens import set_environment_token

ROLES = {None: set(), "viewer": {"viewer"}, "ingest": {"ingest"}, "operator": {"viewer", "ingest", "operator"}}
ROLES["admin"] = {*ROLES["operator"], "admin"}

# Written out here, apart from the routes, so that a new route with too weak a guard fails the walk.
WHO_MAY = [
    ("admin", r"\w+ /tokens.*"),
    ("ingest", r"POST /(meters/{id}/readings|signals/{id}/values)"),
    ("viewer", r"GET .*"),
    ("operator", r"POST /sources/{name}/pull"),
    ("admin", r".*"),
]


def test_every_route_with_every_role_and_with_none(rig):
    clients = {role: rig.client_as(role, base="") if role else rig.client(base="") for role in ROLES}
    paths = rig.app.openapi()["paths"]
    routes = [(method.upper(), path) for path in paths for method in paths[path] if not path.startswith("/healthz")]
    assert len(routes) > 25
    wrong = []
    for method, path in routes:
        needs = next(role for role, rule in WHO_MAY if re.fullmatch(rule, f"{method} {path.removeprefix('/api/v1')}"))
        for role, client in clients.items():
            status = client.request(method, re.sub(r"{\w+}", "1", path)).status_code
            refusal = 401 if role is None else None if needs in ROLES[role] else 403
            if (status if status in (401, 403) else None) != refusal or status >= 500:
                wrong.append((method, path, role, status))
    assert wrong == []


def test_a_token_is_shown_once_stored_hashed_and_revocable(rig):
    secret = rig.ok(rig.api.post("/tokens", json={"name": "wall"}))["token"]
    assert rig.client(secret).get("/meters").status_code == 200
    assert secret not in rig.api.get("/tokens").text
    with rig.engine.connect() as db:
        assert secret not in str(db.execute(select(tokens)).all())
    assert rig.api.post("/tokens", json={"name": "wall"}).status_code == 409

    rig.ok(rig.api.delete("/tokens/wall"))
    assert rig.client(secret).get("/meters").status_code == 401
    assert rig.api.post("/tokens", json={"name": "wall"}).status_code == 201


def test_the_environments_token_ends_when_the_variable_changes(rig):
    with rig.engine.begin() as db:
        set_environment_token(db, "another-token-for-tests", rig.now)
    assert rig.api.get("/tokens").status_code == 401
    assert rig.client("another-token-for-tests").get("/tokens").status_code == 200


@pytest.mark.parametrize("header", [b"", b"Bearer", b"Bearer ", b"Basic YTpi", b"Bearer \xff\xfe"])
def test_closed_by_default(rig, header):
    reply = rig.client().get("/no-such-route", headers={b"Authorization": header})
    assert (reply.status_code, reply.headers["www-authenticate"]) == (401, "Bearer")
