"""Everything under /api/ needs a token, whatever its route says, and is refused before its body is read."""

import time

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from app.access.roles import Caller
from app.access.tokens import digest, token_holder
from app.db.engine import OUTAGES
from app.http.limits import RateLimit
from app.http.problems import as_problem, problem
from app.service import Service

GUARDED = ("/api/", "/metrics")
# So long can a token that was revoked elsewhere still work in this process.
REMEMBER_SECONDS = 1


class Callers:
    """Who holds a token. Remembered briefly, so that a busy poller costs one look-up a second."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.known: dict[bytes, Caller] = {}
        self.until = 0.0

    def forget(self) -> None:
        self.known, self.until = {}, time.monotonic() + REMEMBER_SECONDS

    async def holder(self, secret: str) -> Caller | None:
        if time.monotonic() > self.until:
            self.forget()
        # An answer that was under way during `forget` goes into the dictionary that it discarded.
        known, key = self.known, digest(secret)
        if key not in known and (caller := await run_in_threadpool(self._look_up, secret)):
            known[key] = caller
        return known.get(key)

    def _look_up(self, secret: str) -> Caller | None:
        with self.service.engine.begin() as db:
            return token_holder(db, secret, self.service.now())


class Gate:
    """Leaves the holder of a valid bearer token, or None, in `request.state.caller`."""

    def __init__(self, app: ASGIApp, callers: Callers) -> None:
        self.app, self.callers = app, callers
        rate = callers.service.settings.requests_per_second
        self.rate = RateLimit(rate, burst=2 * rate)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = await self._refusal(scope) if scope["type"] == "http" else None
        await (refusal or self.app)(scope, receive, send)

    async def _refusal(self, scope: Scope) -> Response | None:
        scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
        offered = scheme.lower() == "bearer"
        try:
            caller = await self.callers.holder(secret.strip()) if offered else None
        except OUTAGES as error:
            return as_problem(error)
        scope.setdefault("state", {})["caller"] = caller
        if caller is None and scope["path"].removeprefix(scope.get("root_path", "")).startswith(GUARDED):
            cause = "this token is unknown or revoked" if offered else "send a token as `Authorization: Bearer TOKEN`"
            return problem(401, cause, {"WWW-Authenticate": "Bearer"})
        if caller and not self.rate.allows(caller):
            return problem(429, f"a token may make {self.rate.per_second:g} requests a second", {"Retry-After": "1"})
        return None
