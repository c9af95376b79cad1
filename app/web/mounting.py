"""Puts the pages beside the API."""

import importlib
import pkgutil

from fastapi import APIRouter, FastAPI

from app.web import assets, pages
from app.web.rendering import error_page


def page_routers() -> list[APIRouter]:
    return [
        importlib.import_module(found.name).router for found in pkgutil.iter_modules(pages.__path__, "app.web.pages.")
    ]


def add_pages(api: FastAPI) -> None:
    for router in (assets.router, *page_routers()):
        api.include_router(router, include_in_schema=False)
    api.state.error_page = error_page
