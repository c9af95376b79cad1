"""Fixtures for every test: a real PostgreSQL, and a service on it whose clock the test drives."""

import os

# The tests already use every core; threads inside each would only fight over them.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import itertools
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from sqlalchemy import make_url, text

pytest_plugins = ["tests.support.receivers"]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

NO_SKIPS = os.environ.get("METERWATCH_TESTS_NO_SKIPS")
for name in [name for name in os.environ if name.startswith("METERWATCH_") and "_TESTS_" not in name]:
    del os.environ[name]  # no test may reach the developer's own service


def pytest_collection_modifyitems(items):
    """Whatever needs a database, a browser or a server's folder is slow. Other slow tests are marked by hand."""
    for item in items:
        if {"new_database", "browser", "reachable_path"} & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if NO_SKIPS and report.skipped:
        report.outcome, report.longrepr = "failed", f"skipped, where no skips are allowed: {report.longrepr}"
    return report


@pytest.fixture
def reachable_path():
    """Like `tmp_path`, but the account that PostgreSQL runs as under root can enter it."""
    path = Path(tempfile.mkdtemp(prefix="meterwatch-"))
    path.chmod(0o755)
    yield path
    shutil.rmtree(path, ignore_errors=True)


@pytest.fixture(scope="session")
def new_database():
    """Makes a database and returns its URL: migrated, or empty with `template="template0"`."""
    from app.store.embedded import EmbeddedPostgres
    from app.store.engine import connect
    from app.store.migrate import migrate

    numbers = itertools.count()
    with tempfile.TemporaryDirectory() as folder, EmbeddedPostgres(Path(folder), durable=False) as postgres:
        server = connect(postgres.url).execution_options(isolation_level="AUTOCOMMIT")

        def create(template="migrated", name=None):
            name = name or f"test_{next(numbers)}"
            with server.connect() as db:
                db.execute(text(f"CREATE DATABASE {name} TEMPLATE {template} STRATEGY FILE_COPY"))
            return make_url(postgres.url).set(database=name).render_as_string(hide_password=False)

        with server.connect() as db:
            # It would go round all of the tests' databases once a minute.
            db.execute(text("ALTER SYSTEM SET autovacuum = off"))
            db.execute(text("SELECT pg_reload_conf()"))
        create.server = server
        template = connect(create("template0", "migrated"))
        with template.begin() as db:
            migrate(db)
        template.dispose()
        yield create
        server.dispose()


@pytest.fixture
def brief_database(new_database):
    """Like `new_database`, but drops each after the test. A thousand that stay are 10 GB to write and to delete."""
    made = []

    def create(template="migrated"):
        made.append(new_database(template))
        return made[-1]

    yield create
    with new_database.server.connect() as db:
        for url in made:
            db.execute(text(f"DROP DATABASE IF EXISTS {make_url(url).database} WITH (FORCE)"))


@pytest.fixture
def new_rig(brief_database, tmp_path):
    """Makes a `Rig`, each on a database of its own."""
    from tests.support.rig import Rig

    made = []

    def create(**settings):
        made.append(Rig(brief_database(), tmp_path, **settings))
        return made[-1]

    yield create
    for rig in made:
        rig.close()


@pytest.fixture
def rig(new_rig):
    return new_rig()


@pytest.fixture(scope="module")
def shared_rig(new_database, tmp_path_factory):
    """For a module whose tests only read, and whose data takes a while to train on."""
    from tests.support.rig import Rig

    rig = Rig(new_database(), tmp_path_factory.mktemp("rig"))
    yield rig
    rig.close()
