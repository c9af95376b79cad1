"""What pages say in each state, and what their forms do."""

import re
from functools import partial
from itertools import product
from unittest.mock import Mock

import pandas as pd
import pytest
from sqlalchemy import text

from app.core.errors import Conflict
from app.services.workflows.health import Health
from tests.support.rig import SCHOOL, ZONE, at, meter_entry, school_load
from tests.support.statements import statements_noted
from tests.support.visiting import signed_in

pytestmark = pytest.mark.xdist_group("pages")

MARKUP = "<img src=x>'\"{{7*7}}"


def words(reply):
    assert reply.status_code == 200, reply.text
    return " ".join(re.sub(r"<[^>]*>", " ", reply.text).split())


def test_home_says_all_is_well_only_when_everything_is_watched(school, monkeypatch):
    client = signed_in(school)
    assert "no worker is alive" in words(client.get("/")) and "All is well" not in words(client.get("/"))
    running = Health(status="ok", database=True, scheduler=True, workers=1, problems=[])
    monkeypatch.setattr("app.web.pages.home.check_health", lambda service: running)
    school.advance(minutes=20)
    said = words(client.get("/"))
    assert "All is well 3 meters are being watched" in said and "came 20 minutes ago" in said
    school.advance(days=4)
    assert "3 meters have had no reading for days" in words(client.get("/"))


def test_home_lists_the_costliest_first_by_site_and_sets_snoozed_ones_aside(school):
    school.add("gym main", "2025-02-05 17:00", 48, 60)
    school.add("pool", "2025-02-05 14:00", 48, 30)
    school.until("2025-02-05 23:00")
    school.ok(school.api.post("/sites", json={"id": "annex", "timezone": ZONE}))
    client, (gym, pool) = signed_in(school, "operator"), school.incidents(status="open")

    def cards(**query):
        return [int(id) for id in re.findall(r'<article id="incident-(\d+)', client.get("/", params=query).text)]

    assert (pool["meter"], cards(), cards(site="annex")) == ("pool", [gym["id"], pool["id"]], [])
    assert "Panel 2B" in words(client.get("/")) and len(client.get("/").content) < 30_000
    assert 'href="/meters/gym?from=' in client.get(f"/incidents/{school.incidents(meter='main')[0]['id']}").text
    client.post(f"/incidents/{gym['id']}/snooze", data={"until": "2025-02-10"})
    assert cards() == [pool["id"]] and "Snoozed until Mon 10 Feb" in words(client.get("/"))
    client.post(f"/incidents/{gym['id']}/unsnooze")
    client.post(f"/incidents/{pool['id']}/verdict", data={"verdict": "new_normal"})
    assert cards() == [gym["id"]]
    client.post(f"/incidents/{pool['id']}/undo-verdict", data={"seen": "new_normal"})
    assert len(cards()) == 2
    assert "Acknowledge" not in signed_in(school, "viewer").get("/").text


def test_a_further_card_costs_the_home_page_no_further_statement(school):
    client = signed_in(school)

    def cards_and_statements():
        client.get("/meters")  # the session's use is noted now and then, with statements of its own
        with statements_noted() as statements:
            page = client.get("/").text
        return page.count('<path class="actual"'), len(statements)

    school.add("pool", "2025-02-05 14:00", 48, 30)
    school.add("main", "2025-02-05 20:00", 48, 60)
    school.until("2025-02-05 19:00")
    cards, for_one = cards_and_statements()
    school.until("2025-02-05 23:00")
    assert cards == 1 and cards_and_statements() == (2, for_one)


def test_the_prices_on_the_home_page_add_up_as_they_are_shown(school):
    school.add("main", "2025-02-05 17:00", 48, 60)
    school.add("pool", "2025-02-05 14:00", 48, 60)
    school.until("2025-02-05 23:00")
    with school.engine.begin() as db:
        db.execute(text("UPDATE incidents SET weekly_cost = 100.4"))
    said = words(signed_in(school).get("/"))
    assert said.count("100 USD a week") == 2 and "Together they cost 200 USD a week" in said


def test_the_home_page_does_not_add_a_submeters_cost_to_that_of_its_main_meter(school):
    school.add("gym main", "2025-02-05 17:00", 48, 60)
    school.until("2025-02-05 23:00")
    with school.engine.begin() as db:
        db.execute(text("UPDATE incidents SET weekly_cost = 100.4, part_of = NULL"))
    said = words(signed_in(school).get("/"))
    assert "2 open incidents" in said and "Together they cost 100 USD a week" in said
    with school.engine.begin() as db:
        db.execute(text("UPDATE incidents SET weekly_cost = 120 WHERE sentence LIKE 'Gym%'"))
    assert "Together they cost 120 USD a week" in words(signed_in(school, "viewer").get("/"))


def test_a_group_names_its_meters_that_need_a_look(school):
    client = signed_in(school)
    assert "of its meters" not in words(client.get("/groups/campus"))
    school.pool_left_on()
    assert "1 of its meters needs a look, so use may lie outside this forecast: Pool" in words(
        client.get("/groups/campus")
    )


@pytest.mark.parametrize(("unit", "rate"), [("kWh", "kW"), ("m3", "m³ an hour")])
def test_an_amount_has_its_interval_and_an_incidents_chart_is_in_the_unit_of_its_sentence(rig, unit, rate):
    rig.configure(SCHOOL + meter_entry("main", "30min", "energy", unit, 'forecast = { model = "last-week" }'))
    load = school_load("2025-01-18", "2025-02-05 12:00", "30min")
    load[at("2025-02-04 18:00") :] += 100
    rig.push("main", load)
    rig.work()
    client = signed_in(rig)
    assert "per 30 minutes" in words(client.get("/meters"))
    page = client.get("/")
    assert re.search(rf"(19|20)\d {rate} above normal", words(page)) and f'class="unit">{rate}<' in page.text
    assert re.findall(r'text-anchor="end">(\d+)<', page.text) == ["0", "100", "200", "300"]


def test_pages_credit_open_meteo_once_a_site_takes_its_weather(rig):
    client, credit = signed_in(rig, "viewer"), '<a href="https://open-meteo.com/">Weather data by Open-Meteo.com</a>'
    rig.configure(SCHOOL + meter_entry())
    assert credit not in client.get("/").text
    rig.configure(SCHOOL + meter_entry() + "[weather.school]\nlatitude = 42\nlongitude = -71\n")
    for page in ("/", "/meters/main", "/setup/sources"):
        assert credit in client.get(page).text


def test_silent_meters_have_pages_too(school):
    school.now = school.now.replace(day=9)
    school.judge()
    client, (outage,) = signed_in(school), school.incidents()
    parts = school.get(f"/incidents/{outage['id']}")["parts"]
    assert outage["meter"] is None and f'id="incident-{outage["id"]}"' in client.get("/").text
    assert "Also shows on" in words(client.get(f"/incidents/{outage['id']}"))
    assert "No readings since" in words(client.get(f"/incidents/{parts[0]['id']}"))
    school.advance(days=1)
    timeline = client.get("/meters/gym/timeline").json()
    assert [each["span"][1] for each in timeline["incidents"]] == [timeline["now"]]


def test_names_and_notes_stay_text_on_every_page_that_links_lead_to(school):
    incident = school.pool_left_on()
    with school.engine.begin() as db:
        for statement in ("meters SET name = :x, location = :x, from_file = false", "sites SET name = :x"):
            db.execute(text(f"UPDATE {statement}"), {"x": MARKUP})
    school.ok(school.api.post("/groups", json={"id": "named", "name": MARKUP, "add": ["gym"]}))
    client = signed_in(school, name=MARKUP)
    client.post(f"/incidents/{incident['id']}/notes", data={"text": MARKUP})
    client.post("/setup/sites/school/closed-days", data={"day": "2025-02-20", "reason": MARKUP})
    seen, found = set(), {"/"}
    while path := next(iter(found - seen), None):
        seen.add(path)
        reply = client.get(path)
        assert reply.status_code == 200 and "<img src=x" not in reply.text and "{{7*7}}" in reply.text, path
        assert "script-src 'self';" in reply.headers["content-security-policy"]
        assert not re.search(r"<script(?![^>]* src=)|<[^>]* (on\w+|style)=|(src|href)=\"(https?:)?//", reply.text), path
        found |= set(re.findall(r'<a [^>]*href="(/[\w/-]*)"', reply.text))
    assert {"/meters/pool", "/groups/campus", "/groups/named", "/setup/tokens", "/profiles", "/docs"} < seen


def test_errors_are_pages_for_people_and_problems_for_scripts_and_the_api(rig):
    client = signed_in(rig)
    for path, status in (("/meters/none", 404), ("/nowhere", 404), ("/incidents/x", 422), ("/?after=%00", 422)):
        reply = client.get(path)
        assert (reply.status_code, reply.headers["content-type"]) == (status, "text/html; charset=utf-8")
        assert "See what needs a look" in reply.text
        assert client.get(path, headers={"Accept": "application/problem+json"}).json()["status"] == status
    assert rig.api.get("/meters/none", headers={"Accept": "text/html"}).json()["status"] == 404
    assert "That is too large" in client.post("/setup/tokens", content=b"x" * (2**24 + 1)).text


def test_no_form_or_query_is_a_server_error_whatever_is_typed_in_it(school):
    incident, client = school.pool_left_on(), signed_in(school)
    school.configure("")  # so that its definitions can be changed
    pages = ("", "/calendar", "/tariff", "/people", "/tokens", "/sites/new")
    pages = ["/", "/groups", "/meters/gym", f"/incidents/{incident['id']}", *(f"/setup{page}" for page in pages)]
    forms = {
        action: set(re.findall(r' name="([^"]+)"', fields))
        for page in pages
        for action, fields in re.findall(
            r'method="post"[^>]* action="([^"]+)"(.*?)</form>', client.get(page).text, re.S
        )
    }
    forms["/groups/campus/what-ifs"] = {"value", "start", "end", "factor", "meter", "temperature_shift", "closed"}
    assert len(forms) > 15
    queries = ("/", "/incidents", "/meters", "/meters/gym/timeline", "/meters/gym/readings.csv", "/setup/calendar")
    for typed in ("", "\x00", "-1", "1e999", "9999-12-31", "é" * 6_000):
        for action, names in forms.items():
            if names:
                assert client.post(action, data=dict.fromkeys(names, typed)).status_code < 500, (action, typed)
        for path, name in product(queries, ("site", "after", "search", "from", "month")):
            assert client.get(path, params={name: typed}).status_code < 500, (path, name, typed)


@pytest.mark.parametrize(("interval", "kind", "unit"), [("1d", "energy", "m3"), ("2h", "counter", "kWh")])
def test_a_coarse_meter_whose_export_is_weeks_old_still_shows_its_forecast(rig, interval, kind, unit):
    rig.configure(SCHOOL + meter_entry("main", interval, kind, unit, 'forecast = { model = "last-week" }'))
    load = school_load("2024-12-20", "2025-01-25", interval)
    rig.push("main", load.cumsum() if kind == "counter" else load)
    rig.work()
    client = signed_in(rig)
    assert all(client.get(path).status_code == 200 for path in ("/", "/meters/main", "/meters/main/heat-map"))
    week, ahead = (client.get(f"/meters/main/timeline?period={period}").json() for period in ("week", "ahead"))
    assert week["span"][1] == "2025-01-25T00:00" and any(week["mean"])
    assert ahead["time"][-1].startswith("2025-02-07") and ahead["expected"][-1] > 0


def test_plotly_is_compressed_and_cached_for_good(school):
    client = signed_in(school)
    reply = client.get(re.search(r'src="([^"]*plotly[^"]*)"', client.get("/meters/gym").text)[1])
    assert reply.headers["content-encoding"] == "gzip" and "immutable" in reply.headers["cache-control"]
    assert b"plotly.js v" in reply.content[:100]
    assert client.get("/static/..%2Fassets.py").status_code == 404


def test_ten_thousand_meters_come_a_page_at_a_time(rig):
    rig.configure(SCHOOL + meter_entry("m0"))
    copied = "site, kind, unit, interval, stamp, factor, retired, from_file"
    with rig.engine.begin() as db:
        many = f"SELECT 'm' || n, 'Room ' || n, {copied} FROM meters, generate_series(1, 9999) AS n"
        db.execute(text(f"INSERT INTO meters (id, location, {copied}) {many}"))
        db.execute(text("INSERT INTO meter_states (meter) SELECT key FROM meters ON CONFLICT DO NOTHING"))
    client = signed_in(rig)
    first = client.get("/meters")
    second = client.get(re.search(r'href="(/meters\?after=[^"]*)"', first.text)[1])
    listed = [id for page in (first, second) for id in re.findall(r'href="/meters/(m\d+)"', page.text)]
    assert "10,000 meters" in words(first) and listed == sorted(f"m{number}" for number in range(10_000))[:100]
    assert "1 match m7342" in words(client.get("/meters?search=room+7342&site="))


def test_the_tariff_form_saves_what_it_shows(rig):
    client = signed_in(rig)
    site = {"name": "Hill School", "timezone": ZONE, "price": "0.2", "currency": "eur"}
    assert client.post("/setup/sites", data=site).headers["location"] == "/setup?site=hill-school"
    night = {"price": "0.1", "start": "22:00", "end": "06:00", "days": ["sat", "sun"], "months": ["1", "12"]}
    period = {f"period-0-{name}": value for name, value in night.items()}
    client.post("/setup/sites/hill-school", data=site | period | {"demand_charge": "12"})
    tariff = rig.get("/sites/hill-school")["tariff"]
    assert (tariff["currency"], tariff["demand_charge"], tariff["periods"][0]["months"]) == ("EUR", 12, [1, 12])
    assert 'name="period-0-start" value="22:00"' in client.get("/setup/tariff").text
    assert client.post("/setup/sites/hill-school", data=site | period | {"price": ""}).status_code == 422
    client.post("/setup/sites/hill-school", data=site)
    assert rig.get("/sites/hill-school")["tariff"]["periods"] == []


def test_a_meters_form_keeps_what_it_does_not_show(rig):
    rig.configure(SCHOOL + meter_entry("fixed"))
    tariff = {"price": 1, "periods": [{"price": 2, "start": "08:00:00"}]}
    meter = {"id": "gas", "site": "school", "kind": "energy", "unit": "m3", "interval": "1h", "tariff": tariff}
    rig.ok(rig.api.post("/meters", json=meter))
    client = signed_in(rig)
    client.post(
        "/setup/meters/gas", data={"location": "Boiler house", "price": "0.6", "currency": "USD", "operations": "y"}
    )
    saved = rig.get("/meters/gas")
    assert (saved["location"], saved["operations"], saved["tariff"]["price"]) == ("Boiler house", True, 0.6)
    assert saved["tariff"]["periods"][0]["price"] == 2
    assert "No readings yet" in words(client.get("/meters/gas"))
    assert client.post("/setup/meters/fixed/meaning", data={"unit": "W"}).status_code == 409


def test_the_calendar_page(rig):
    rig.configure(SCHOOL)
    client, site = signed_in(rig, "operator"), "/setup/sites/school"
    event = (
        "BEGIN:VEVENT\nUID:1\nSUMMARY:Winter break\nDTSTART;VALUE=DATE:20250217\nDTEND;VALUE=DATE:20250219\nEND:VEVENT"
    )
    calendar = {"file": ("term.ics", f"BEGIN:VCALENDAR\nVERSION:2.0\n{event}\nEND:VCALENDAR\n")}
    preview = client.post(f"{site}/calendar", files=calendar)
    assert "These close the site Winter break" in words(preview) and rig.items("/signals") == []
    ticked = {"store": "yes", "take": "=Winter break", "shown": re.search(r'"shown" value="(\w+)', preview.text)[1]}
    assert client.post(f"{site}/calendar", files=calendar, data=ticked | {"shown": "another file"}).status_code == 200
    assert client.post(f"{site}/calendar", files=calendar, data=ticked).status_code == 303
    client.post(f"{site}/closed-days", data={"day": "2025-02-06", "last_day": "", "reason": "Snow"})
    client.post(f"{site}/closed-days/2025-02-18/open")
    client.post(f"{site}/planned-work", data={"start": "2025-02-08T07:00", "end": "2025-02-08T12:00", "note": "Tests"})
    assert client.post(f"{site}/opening-hours", data={"mon-fri": "7am-4pm", "sat": ""}).status_code == 303
    said = words(client.get("/setup/calendar"))
    assert "6 Snow 7" in said and "17 Winter break 18 19" in said and "Sat 8 Feb 2025, 07:00 to" in said
    assert 'name="mon-fri" value="07:00-16:00"' in client.get("/setup/calendar").text
    client.post(f"/setup/planned-work/{rig.items('/planned-work')[0]['id']}/cancel")
    assert "None is planned" in words(client.get("/setup/calendar"))


def test_a_failing_source_says_why(rig):
    rig.configure(f'{SCHOOL}[sources.bms]\ntype = "folder"\npath = "missing"\nsite = "school"\n')
    rig.work(("connect",), may_fail=True)
    said = words(signed_in(rig).get("/setup/sources"))
    assert "Failing" in said and "missing" in said


def test_a_new_group_waits_and_then_warns_of_its_limit(school):
    client = signed_in(school)
    page = client.post("/groups", data={"name": "Sports", "add": ["gym", "pool"], "limit": "100"}).headers["location"]
    assert "No total yet" in words(client.get(page))
    school.work()
    assert "The limit may be passed on Thu 6 Feb" in words(client.get(page))
    assert client.post(f"{page}/what-ifs", data={"start": "08:00", "meter": "gym"}).status_code == 422
    client.post(f"{page}/remove")
    assert client.get(page).status_code == 404


class TestUpload:
    @staticmethod
    def send(client, header="Time,Gym (kW),Outside temperature (°F),Pool (kW)", **fields):
        load = school_load("2025-02-01", "2025-02-04")
        rows = [f"{time.isoformat()},{value},{40 + time.hour},{2 * value}" for time, value in load.items()]
        export = {"file": ("export.csv", "\n".join([header, *rows]))}
        return client.post("/setup/sites/school/imports", data=fields, files=export)

    def test_columns_go_to_the_meters_they_name_or_to_new_ones(self, rig):
        rig.configure(SCHOOL + meter_entry("pool"))
        client = signed_in(rig)
        assert "Store it" in words(self.send(client)) and rig.items("/imports") == []
        report = self.send(client, store="yes").headers["location"]
        assert [(meter["id"], meter["name"]) for meter in rig.items("/meters")] == [("gym", "Gym"), ("pool", None)]
        assert [(signal["role"], signal["unit"]) for signal in rig.items("/signals")] == [("temperature", "°F")]
        assert rig.frame("/meters/pool/readings").value.equals(2 * rig.frame("/meters/gym/readings").value)
        rig.work()
        assert "complete days of readings" in words(client.get(report))
        client.post(f"{report}/undo")
        assert rig.items("/meters/pool/readings") == []

    def test_what_is_left_out_is_not_stored_even_where_its_name_matches(self, rig):
        rig.configure(SCHOOL + meter_entry("pool") + meter_entry("gym"))
        names = {1: "Outside temperature (°F)", 2: "Pool (kW)"}
        fields = {f"column-{at}-{key}": said for at in names for key, said in (("is", names[at]), ("use", "nothing"))}
        operator = signed_in(rig, "operator")
        asking = self.send(operator, header="Time,Gym (kW),Outside temperature (°F),Sauna (kW)", store="yes")
        assert "only an administrator can add" in asking.text and "A new meter" not in asking.text
        assert self.send(operator, store="yes", **fields).status_code == 303
        assert len(rig.items("/meters/gym/readings")) == 72 and rig.items("/meters/pool/readings") == []

    def test_a_register_that_is_logged_twice_and_restarts_daily_becomes_one_counter(self, rig):
        rig.configure(SCHOOL)
        times = pd.date_range("2025-02-01 12:00", periods=25, freq="h")
        rows = [
            f"{time},{log},{100 * time.hour + 90 + time.hour % 7} kWh" for time in times for log in ("Main", "Copy")
        ]
        export = {"file": ("trend.csv", "\n".join(rows))}
        signed_in(rig).post("/setup/sites/school/imports", data={"store": "yes", "measures": "gas"}, files=export)
        assert [(meter["id"], meter["kind"]) for meter in rig.items("/meters")] == [("main", "counter")]

    def test_a_nameless_series_is_the_first_meter_but_later_has_to_be_placed(self, rig):
        rig.configure(SCHOOL)
        client, export = (
            signed_in(rig),
            {"file": ("a.csv", "time,kWh\n2025-02-02T08:00Z,1\n2025-02-02T09:00Z,2\n2025-02-02T10:00Z,1")},
        )
        send = partial(client.post, "/setup/sites/school/imports", files=export)
        assert "It is taken as the start" in words(send(data={"measures": "gas"}))
        assert send(data={"store": "yes", "stamp": "end", "measures": "gas"}).status_code == 303
        assert rig.items("/meters/main-meter/readings")[0]["time"] == "2025-02-02T07:00:00Z"
        assert "does not say which meter" in words(send(data={"store": "yes"})) and len(rig.items("/imports")) == 1

    def test_an_import_that_is_refused_after_all_leaves_no_empty_meters(self, rig, monkeypatch):
        rig.configure(SCHOOL)
        monkeypatch.setattr(
            "app.services.workflows.import_preview.run_import", Mock(side_effect=Conflict("it was changed"))
        )
        assert self.send(signed_in(rig), store="yes").status_code == 409
        assert rig.items("/meters") == rig.items("/signals") == []

    def test_every_import_can_be_reached_by_its_number(self, rig, monkeypatch):
        rig.configure(SCHOOL + meter_entry())
        monkeypatch.setattr("app.web.pages.exports.IMPORTS_A_PAGE", 2)
        for hour in range(3):
            rig.ok(rig.api.post("/meters/main/imports", content=f"time,kW\n2025-02-03 0{hour}:00,1\n"))
        client = signed_in(rig)
        newest = client.get("/setup")
        assert "Import 3," in newest.text and "Import 1," not in newest.text and "before=2" in newest.text
        assert "Import 1," in client.get("/setup?before=2").text

    def test_a_unit_is_not_asked_of_one_series_for_all(self, rig):
        rig.configure(SCHOOL + meter_entry("gym") + meter_entry("pool"))
        reply = self.send(signed_in(rig), header="Time,Gym (kW),Outside temperature (°F),Pool (kW x 10)", store="yes")
        assert 'name="column-2-file_unit"' in reply.text and rig.items("/imports") == []

    def test_nothing_is_stored_while_a_question_is_open(self, rig):
        rig.configure(SCHOOL)
        reply = self.send(signed_in(rig), header="Time,Gym (kW),Outside temperature (°F),<img src=x>", store="yes")
        assert "does not give the unit" in words(reply) and "<img src=x" not in reply.text
        assert rig.items("/meters") == []
