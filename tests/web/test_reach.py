"""Walks every route as the caretaker of one school, who must neither see nor change anything of the other."""

import re
from dataclasses import dataclass

import pytest
from sqlalchemy import select, text, update
from sqlalchemy.dialects.postgresql import insert

from app.store.reach import Reach, condition_for, limited_to
from app.store.tables.declared import metadata
from app.store.tables.incidents import incidents
from app.store.tables.meters import meters
from app.store.tables.sites import sites
from app.web.site_routes import OPEN_TO_SITES
from tests.support.rig import ZONE, meter_entry
from tests.support.two_schools import BOTH, HILL, Things
from tests.support.visiting import page_routes, signed_in

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("reach")]

# Tables that belong to no site. A route that shows one must not be open to those who are limited.
OF_THE_WHOLE_SERVICE = {"currencies",
    "heartbeats", "job_requests", "procrastinate_jobs", "source_health",
    "people", "service_address", "sessions", "sign_in_links", "source_states", "tokens",
}  # fmt: skip
ONLY_OF_THE_CALLER = ("POST /sign-in", "POST /sign-out", "POST /alerts/test")

READING = {"items": [{"time": "2025-02-05T10:00Z", "value": 7}]}
FILE = "time,kW\n2025-01-03T08:00Z,1\n2025-01-03T09:00Z,2\n2025-01-03T10:00Z,3\n"
CALENDAR = "BEGIN:VCALENDAR\nVERSION:2.0\nEND:VCALENDAR\n"
SPAN = {"start": "2025-03-02T08:00Z", "end": "2025-03-02T12:00Z"}
CHANGE = {"title": "New boiler", "day": "2025-02-02"}
FORM = {"text": "Seen", "until": "2025-02-10", "verdict": "fault", "day": "2025-02-21", "mon-fri": "7am-4pm"}
FORM |= SPAN | {"temperature_shift": "2", "decision": "accepted"}
# What to send, by the end of a route. It has to be valid, or a refusal would prove nothing.
BODIES = {
    "/readings": {"json": READING},
    "/values": {"json": READING},
    "/imports": {"content": FILE},
    "/notes": {"json": {"text": "Seen"}},
    "/assignment": {"json": {"due": "2025-02-10"}},
    "/decision": {"json": {"decision": "accepted"}},
    "/savings/{id}": {"json": {"title": "Renamed"}},
    "/snooze": {"json": {"until": "2025-02-10"}},
    "/verdict": {"json": {"verdict": "fault"}},
    "/closed-days": {"json": {"day": "2025-02-21"}},
    "/calendars/{name}": {"content": CALENDAR},
    "/opening-hours": {"json": {"hours": {"mon-fri": "7am-4pm"}}},
    "/what-if": {"json": {"temperature_shift": 2}},
}
# The filters for which a list takes another path through the code.
FILTERS = {
    "GET /api/v1/meters": [{"flagged": "true"}, {"flagged": "true", "search": "main"}, {"search": "main"}],
    "GET /api/v1/incidents": [{"status": "open"}, {"search": "note"}, {"overdue": "true"}],
    "GET /api/v1/findings": [{"overdue": "true"}],
    "GET /meters": [{"show": "flagged"}, {"search": "main"}],
    "GET /incidents": [{"search": "note"}],
}
# Requests that name the other school in their body. A route that changes something and has no id in its path needs one.
NAMED_IN_THE_BODY = {
    "POST /api/v1/readings": [{"json": {"items": [READING["items"][0] | {"meter": "vale-main"}]}}],
    "POST /api/v1/savings": [{"json": CHANGE | {"meter": "vale-main"}}, {"json": CHANGE | {"group": "with-vale"}}],
    "PATCH /api/v1/savings/{id}": [{"json": {"meter": "vale-main"}}],
    "POST /savings": [{"data": CHANGE | {"subject": "meter vale-main"}}],
    "POST /alerts": [{"data": {"sites": "vale"}}],
    "POST /api/v1/planned-work": [{"json": SPAN | {"site": "vale"}}, {"json": SPAN | {"meter": "vale-main"}}],
    "POST /api/v1/meters/{id}/what-if": [{"json": {"scale": {"vale-main": 2}}}],
    "POST /api/v1/sites/{id}/imports": [{"content": FILE, "params": {"map": "kW=vale-main"}}],
    "POST /setup/sites/{id}/planned-work": [{"data": SPAN | {"meter": "vale-main"}}],
}


def every_route(rig):
    paths = rig.app.openapi()["paths"]
    api = [(method.upper(), path) for path in paths for method in paths[path] if not path.startswith("/healthz")]
    return [f"{method} {path}" for method, path in (*api, *page_routes())]


def filled(route, things):
    """Its method, and its path with this school's ids."""

    def id_after(found):
        assert found[1] in things.ids, f"{route}: give each school one of the {found[1]} in `Things.made_at`"
        return f"{found[1]}/{things.ids[found[1]]}"

    return re.sub(r"([\w-]+)/{\w+}", id_after, route.replace("{month}", "2025-01")).split()


def stored(rig):
    """Every row that belongs to a site."""
    tables = [name for name, table in metadata.tables.items() if condition_for(table)]
    with rig.engine.connect() as db:
        return {name: sorted(db.scalars(text(f'SELECT md5(t::text) FROM "{name}" AS t'))) for name in tables}


@dataclass
class Caretaker:
    rig: object
    things: Things

    def __post_init__(self):
        token = self.rig.ok(self.rig.api.post("/tokens", json={"name": "hill", "role": "operator", "sites": ["hill"]}))
        self.program = self.rig.client(token["token"], base="")
        self.browser = signed_in(self.rig, "operator", sites=["hill"])

    def ask(self, method, path, **request):
        client = self.program if path.startswith(("/api/", "/metrics")) else self.browser
        return client.request(method, path, follow_redirects=False, **request)

    def sees(self):
        """The reply to every route that reads, also as CSV and with the filters that take a path of their own."""
        seen = {}
        for route in (route for route in OPEN_TO_SITES if route.startswith("GET ") and route != "GET /docs"):
            method, path = filled(route, self.things)
            ways = [{}, {"headers": {"Accept": "text/csv"}}] if path.startswith("/api/") else [{}]
            ways += [{"params": query} for query in FILTERS.get(route, [])]
            for way in ways:
                reply = self.ask(method, path, **way)
                seen[f"{route} {way}"] = (reply.status_code, reply.text)
        return seen


@pytest.fixture(scope="module")
def district(shared_rig):
    """Hill's caretaker, what they saw while theirs was the only school, and what the second school has."""
    rig = shared_rig
    rig.configure(HILL)
    caretaker = Caretaker(rig, Things.made_at(rig, "hill"))
    seen_alone = caretaker.sees()
    rig.configure(BOTH)
    vale = Things.made_at(rig, "vale")
    rig.ok(rig.api.post("/savings", json={"group": "with-vale", "title": "At both schools", "day": "2025-02-01"}))
    return caretaker, seen_alone, vale


def test_another_school_changes_nothing_that_a_caretaker_sees(district):
    """So no list, count, total or file holds anything of it, not even a figure."""
    caretaker, seen_alone, _ = district
    assert {ask: status for ask, (status, _) in seen_alone.items() if status not in (200, 303)} == {}
    assert "Hill main" in seen_alone["GET / {}"][1] and "Vale main" in caretaker.rig.api.get("/incidents").text
    seen = caretaker.sees()
    assert [ask for ask in seen if seen[ask] != seen_alone[ask]] == []


def test_every_route_refuses_what_is_the_other_schools(district):
    caretaker, _, vale = district
    before, wrong = stored(caretaker.rig), []
    for route in (route for route in OPEN_TO_SITES if "{" in route):
        body = next((body for end, body in BODIES.items() if route.endswith(end)), {})
        if " /api/" not in route:
            body = {"data": FORM, "files": {"file": ("a.csv", FILE)}}
        status = caretaker.ask(*filled(route, vale), **({} if route.startswith("GET") else body)).status_code
        if status != 404:
            wrong.append((route, status))
    assert wrong == []
    assert caretaker.ask("GET", "/api/v1/groups/with-vale/forecast").status_code == 404
    assert stored(caretaker.rig) == before


def test_a_filter_that_names_the_other_school_is_answered_as_one_that_names_nothing(district):
    caretaker, _, _ = district
    lists = [route for route in OPEN_TO_SITES if route.startswith("GET ") and "{" not in route and "/docs" not in route]
    for route in lists:
        for name, id in (("site", "vale"), ("meter", "vale-main"), ("group", "vale-total")):
            hidden = caretaker.ask(*route.split(), params={name: id})
            missing = caretaker.ask(*route.split(), params={name: id.replace("vale", "nowhere")})
            assert hidden.text.replace("vale", "nowhere") == missing.text, (route, name)


def test_a_body_that_names_the_other_school_changes_nothing_there(district):
    caretaker, _, _ = district
    unaddressed = {route for route in OPEN_TO_SITES if not route.startswith("GET ") and "{" not in route}
    assert unaddressed - {*NAMED_IN_THE_BODY, *ONLY_OF_THE_CALLER} == set()
    with limited_to(Reach(("vale",))):
        before = reached(caretaker.rig)
    for route, bodies in NAMED_IN_THE_BODY.items():
        for body in bodies:
            reply = caretaker.ask(*filled(route, caretaker.things), **body)
            assert reply.status_code in (404, 409, 422) and ("vale" in reply.text or "PATCH" in route), (
                route,
                reply.text,
            )
    with limited_to(Reach(("vale",))):
        assert reached(caretaker.rig) == before


def reached(rig):
    with rig.engine.connect() as db:
        tables = [table for table in metadata.tables.values() if condition_for(table)]
        return {table.name: sorted(map(str, db.execute(select(table)))) for table in tables}


def test_a_route_is_closed_unless_it_is_listed(district):
    caretaker, _, _ = district
    routes = every_route(caretaker.rig)
    assert set(OPEN_TO_SITES) <= set(routes)
    caretaker.rig.app.get("/api/v1/newly-added")(lambda: "everything")
    for route in [*(route for route in routes if route not in OPEN_TO_SITES), "GET /api/v1/newly-added"]:
        assert caretaker.ask(*re.sub(r"{\w+}", "1", route).split()).status_code == 403, route


def test_only_what_is_of_the_whole_service_is_closed_to_an_operator_for_being_limited(district):
    """So that a new page is not left shut to caretakers by oversight."""
    operator = district[0].rig.client_as("operator", base="")
    unlisted = [route for route in every_route(district[0].rig) if route not in OPEN_TO_SITES]
    allowed = [
        route for route in unlisted if operator.request(*re.sub(r"{\w+}", "1", route).split()).status_code != 403
    ]
    assert [route for route in allowed if not re.search("/(jobs|sources)", route)] == []


def test_every_table_belongs_to_a_site_or_is_known_not_to():
    assert {name for name, table in metadata.tables.items() if not condition_for(table)} <= OF_THE_WHOLE_SERVICE


def test_a_statement_that_looks_nothing_up_first_is_held_too(district):
    rig = district[0].rig
    renamed = insert(sites).values(id="vale", timezone=ZONE, sensitivity="low", from_file=False)
    with rig.engine.connect() as db, limited_to(Reach(("hill",))):
        assert db.scalars(select(meters.alias().c.id).with_for_update()).all() == ["hill-main"]
        assert db.execute(update(incidents).values(sentence="Changed")).rowcount == 1
        assert db.execute(incidents.delete()).rowcount == 1
        upsert = renamed.on_conflict_do_update(index_elements=["id"], set_={"name": "Mine"}).returning(sites.c.id)
        assert db.execute(upsert).all() == []


@pytest.fixture
def two_sites(new_rig):
    rig = new_rig(share_answers_for="5s")
    annex = f'[sites.annex]\ntimezone = "{ZONE}"\n' + meter_entry("shed").replace("school", "annex")
    rig.configure(f'[sites.school]\ntimezone = "{ZONE}"\n' + meter_entry("main") + meter_entry("gym") + annex)
    return rig


def token_for(rig, name, **limits):
    return rig.client(rig.ok(rig.api.post("/tokens", json={"name": name} | limits))["token"])


def test_answers_are_shared_only_among_those_with_the_same_reach(two_sites):
    clients = [token_for(two_sites, str(at), sites=ids) for at, ids in enumerate([None, ["annex"], ["school"]])]
    listed = [[meter["id"] for meter in client.get("/meters").json()["items"]] for client in clients]
    assert listed == [["gym", "main", "shed"], ["shed"], ["gym", "main"]]


def test_a_loggers_token_feeds_only_its_own_meters(two_sites):
    logger = token_for(two_sites, "logger", role="ingest", meters=["gym"])
    statuses = [logger.post(f"/meters/{id}/readings", json=READING).status_code for id in ("gym", "main", "shed")]
    assert statuses == [200, 404, 404]
    both = "time,main (kW),gym (kW)\n" + "".join(f"2025-01-03T0{hour}:00Z,{hour},2{hour}\n" for hour in range(4))
    assert [series["id"] for series in logger.post("/sites/school/imports", content=both).json()["series"]] == ["gym"]
    assert logger.post("/sites/annex/imports", content=both).status_code == 404
    assert two_sites.items("/meters/main/readings") == []


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        ({"role": "admin", "sites": ["hill"]}, "an administrator reaches every site"),
        ({"sites": []}, "name at least one"),
        ({"sites": ["anex"]}, "there is no site 'anex'"),
        ({"meters": ["hill-main"]}, "only a token with the role ingest"),
        ({"role": "ingest", "sites": ["hill"], "meters": ["vale-main"]}, "not among the token's sites"),
    ],
)
def test_limits_that_could_not_hold_are_refused(district, limits, cause):
    reply = district[0].rig.api.post("/tokens", json={"name": "wrong"} | limits)
    assert reply.status_code == 422 and cause in reply.text


def test_a_persons_sites_hold_at_once_and_outlast_a_change_of_name(two_sites):
    browser = signed_in(two_sites, "viewer", "Ana", sites=["annex"])
    (person,) = two_sites.items("/people")
    assert two_sites.ok(two_sites.api.put(f"/people/{person['id']}", json={"name": "Ana B"}))["sites"] == ["annex"]
    assert browser.get("/meters/main").status_code == 404
    admin, address = signed_in(two_sites), f"/setup/people/{person['id']}"
    assert admin.post(address, data={"name": "Ana", "reach": "some"}).status_code == 422
    admin.post(address, data={"name": "Ana", "reach": "some", "sites": ["school"]})
    assert [browser.get(f"/meters/{id}").status_code for id in ("main", "shed")] == [200, 404]
