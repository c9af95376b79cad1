import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from sqlalchemy import text

from app import features
from app.db.engine import connect
from app.db.migrate import migrate
from app.db.schema import metadata
from app.errors import Conflict


def test_the_migrations_yield_the_declared_schema(new_database):
    features.modules("tables")
    with connect(new_database("template0")).begin() as db:
        migrate(db)
        assert compare_metadata(MigrationContext.configure(db, opts={"compare_server_default": True}), metadata) == []


def test_a_newer_schema_is_refused(rig):
    with rig.engine.begin() as db, pytest.raises(Conflict, match="schema 9999, from a newer meterwatch"):
        db.execute(text("UPDATE alembic_version SET version_num = '9999'"))
        migrate(db)
