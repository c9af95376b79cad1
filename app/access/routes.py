from fastapi import APIRouter, Request, Response

from app.access import tokens
from app.access.guards import Admin
from app.access.tokens import NewToken, Token, TokenRequest
from app.fields import Id
from app.http.context import TheService
from app.http.lists import ALSO_CSV, List, Page

router = APIRouter(prefix="/tokens", tags=["tokens"])


@router.get("", response_model=Page[Token], responses=ALSO_CSV)
def list_tokens(service: TheService, _: Admin, listing: List) -> Response:
    with service.engine.connect() as db:
        return listing.whole(Token, tokens.list_tokens(db))


@router.post("", status_code=201)
def create_token(service: TheService, _: Admin, asked: TokenRequest) -> NewToken:
    with service.engine.begin() as db:
        return tokens.create_token(db, asked, service.now())


@router.delete("/{name}", status_code=204)
def revoke_token(service: TheService, _: Admin, name: Id, request: Request) -> None:
    with service.engine.begin() as db:
        tokens.revoke_token(db, name, service.now())
    request.app.state.callers.forget()
