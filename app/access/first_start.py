"""There is no default secret. The first start makes an administrator's token and shows it once."""

import logging
import os
import sys

from sqlalchemy import Connection, select

from app.access.tables import tokens
from app.access.tokens import TokenRequest, create_token, set_environment_token
from app.errors import Invalid
from app.service import Service

log = logging.getLogger(__name__)


def admit_administrator(db: Connection, service: Service, address: str) -> None:
    given = service.settings.admin_token
    set_environment_token(db, given.get_secret_value() if given else None, service.now())
    if db.scalar(select(tokens.c.id).where(tokens.c.role == "admin").limit(1)):
        return
    token = create_token(db, TokenRequest(name="admin", role="admin"), service.now()).token
    if sys.stdout.isatty():
        print(f"\nThe administrator's token for {address}, shown only this once:\n\n    {token}\n", flush=True)
        return
    path = service.settings.data_dir / "admin-token"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(f"{token}\n")
    except OSError as error:
        raise Invalid(
            f"cannot write the first token to {path}: {error.strerror}; "
            "set METERWATCH_ADMIN_TOKEN or METERWATCH_DATA_DIR"
        ) from None
    log.info("the administrator's token is in a private file; keep it elsewhere and delete that", extra={"path": path})
