"""The API's reference, from its OpenAPI document. Like that document, it needs no sign-in."""

from collections import defaultdict
from typing import Any

from fastapi import APIRouter, Request, Response

from app.web.rendering import TheBrowser

router = APIRouter()


@router.get("/docs")
def api_docs(request: Request, browser: TheBrowser) -> Response:
    document = request.app.openapi()
    by_tag: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            by_tag[operation.get("tags", ["other"])[0]].append(operation | {"method": method.upper(), "path": path})
    return browser.show(
        "api_docs.html",
        about=document["info"],
        sections=sorted(by_tag.items()),
        schemas=document["components"]["schemas"],
    )
