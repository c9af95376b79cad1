"""How a page route answers: with a page, with a chart's data, or by sending the browser on."""

import gzip
import re
from dataclasses import dataclass, replace
from typing import Annotated, Any
from urllib.parse import urlencode

import jinja2
from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from app.core.json_output import to_json
from app.store.definitions.sites import Site
from app.web import wording
from app.web.assets import find_asset, takes_gzip
from app.web.middleware.problems import Problem, from_script, own_path
from app.web.middleware.protection import HEADERS, POLICY_WITH_PLOTLY

# An address carries only the key, so nobody can put words of their own on a page with a link.
CONFIRMATIONS = {
    "saved": "Saved.",
    "removed": "Removed.",
    "signed-out": "Signed out.",
    "undone": "The import is undone.",
    "pulling": "The source is being read now.",
    "calendar": "Saved. The forecasts that this changes are being made again.",
}

# The pages that keep a chosen site in their address: the sections, their items, and all of set-up.
_KEEPS_THE_SITE = re.compile(r"/setup(/.*)?|/(?!static/|docs|sign-|api/)[^/]*(/[^/]+)?")

_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("app.web"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(wording.FILTERS)


@dataclass(frozen=True)
class Browser:
    request: Request
    site: Site | None = None
    """The one site that the page is about, if there is one."""

    def url(self, path: str, **query: Any) -> str:
        """With the reverse proxy's prefix. Empty parameters are left out.

        The site that the visitor has chosen is kept, unless `site` is given. Set-up is for the page's own site.
        """
        if "site" not in query and _KEEPS_THE_SITE.fullmatch(path):
            chosen = self.request.query_params.get("site")
            is_for_this_site = self.site and (chosen or path.startswith("/setup"))
            query["site"] = self.site.id if self.site and is_for_this_site else chosen
        given = urlencode({name: value for name, value in query.items() if value not in (None, "")})
        return self.request.scope.get("root_path", "") + path + (f"?{given}" if given else "")

    def show(self, template: str, *, status: int = 200, plotly: bool = False, **content: Any) -> Response:
        request, service = self.request, self.request.app.state.service
        site = content["site"] if isinstance(content.get("site"), Site) else None
        html = _templates.get_template(template).render(
            url=replace(self, site=site).url,
            site_in_view=site,
            static=lambda name: self.url(f"/static/{name}", v=find_asset(name).version),
            path=own_path(request.scope),
            query=request.url.query,
            user=getattr(request.state, "caller", None),
            now=service.now(),
            credits_weather=bool(service.config.weather),
            confirmation=CONFIRMATIONS.get(request.query_params.get("done", "")),
            plotly=plotly,
            **content,
        )
        policy = {"Content-Security-Policy": POLICY_WITH_PLOTLY} if plotly else {}
        return self._compressed(html.encode(errors="replace"), status, HEADERS | policy, "text/html")

    def data(self, content: Any) -> Response:
        return self._compressed(to_json(content), 200, HEADERS, "application/json")

    def go(self, path: str, part: str = "", **query: Any) -> Response:
        """After a form. A script is told where to go, since it would otherwise fetch that page only to drop it."""
        address = self.url(path, **query) + (f"#{part}" if part else "")
        return self.data({"go": address}) if from_script(self.request) else RedirectResponse(address, 303)

    def _compressed(self, body: bytes, status: int, headers: dict[str, str], media_type: str) -> Response:
        if takes_gzip(self.request):
            body, headers = gzip.compress(body, 5, mtime=0), headers | {"Content-Encoding": "gzip"}
        return Response(body, status, headers, media_type)


async def _browser(request: Request) -> Browser:
    return Browser(request)


TheBrowser = Annotated[Browser, Depends(_browser)]


def error_page(request: Request, problem: Problem) -> Response:
    return Browser(request).show("error.html", status=problem.status, problem=problem)
