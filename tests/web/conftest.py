import shutil
from contextlib import ExitStack, closing

import pytest
from playwright.sync_api import sync_playwright

from tests.support.judged_school import CONFIG, School, train_school
from tests.support.visiting import DESKTOP, Visitor, serving

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
WITH_GROUP = (
    CONFIG.replace("price = 0.2", "price = 0.2, demand_charge = 15")
    + 'operations = true\n[groups.campus]\nname = "Campus"\nadd = ["main", "pool"]\n'
)


@pytest.fixture(scope="session")
def school_with_group(new_database, tmp_path_factory):
    return train_school(new_database, "school_with_group", tmp_path_factory.mktemp("school"), WITH_GROUP)


@pytest.fixture
def school(brief_database, school_with_group, tmp_path):
    with closing(School(brief_database(school_with_group), tmp_path)) as school:
        yield school


# Not for the whole session: while Playwright runs, so does an event loop that other tests cannot share.
@pytest.fixture(scope="module")
def chromium():
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def visit(chromium):
    """Opens a tab on a rig. The test fails on any console error, and on any request that leaves the server."""
    visitors = []
    with ExitStack() as running:

        def open_tab(rig, viewport=DESKTOP, address=None, **options):
            address = address or f"http://127.0.0.1:{running.enter_context(serving(rig))}"
            visitors.append(Visitor(chromium, address, viewport, **options))
            running.callback(visitors[-1].context.close)
            return visitors[-1]

        yield open_tab
    assert [fault for visitor in visitors for fault in visitor.faults] == []
