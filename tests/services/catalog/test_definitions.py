import pytest

from app.core.summer_time import zone_with_summer_time
from tests.support.rig import SCHOOL, meter_entry, school_load
from tests.support.visiting import signed_in

GYM = {"id": "gym", "site": "school", "kind": "power", "unit": "kW", "interval": "15min"}


@pytest.fixture
def api(rig):
    rig.configure(SCHOOL)
    rig.ok(rig.api.post("/meters", json=GYM | {"name": "Gym", "location": "Panel 2B, room 114"}))
    return rig.api


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"id": "gym"}, 409, "already a meter 'gym'"),
        ({"id": "Gym 2"}, 422, "id: an id is up to 100 lower-case letters"),
        ({"site": "nowhere"}, 422, "site: there is no site 'nowhere'"),
        ({"kind": "volts"}, 422, "kind: Input should be 'power', 'energy' or 'counter'"),
        ({"unit": "kWh"}, 422, "unit: "),
        ({"interval": "10s"}, 422, "interval: must be from one minute to one day"),
        ({"interval": 15}, 422, "interval: '15' is not a duration"),
        ({"nmae": "Gym"}, 422, "nmae: unknown key"),
        ({"name": "a\x00b"}, 422, "name: contains a control character"),
        ({"parent": "new"}, 422, "parent: a meter cannot be a submeter of itself"),
        ({"forecast": {"gap": "1h"}}, 422, "forecast.gap: "),
    ],
)
def test_a_bad_definition_names_the_field_and_changes_nothing(api, change, status, words):
    reply = api.post("/meters", json=GYM | {"id": "new"} | change)
    assert (reply.status_code, reply.headers["content-type"]) == (status, "application/problem+json")
    assert words in reply.json()["detail"]
    assert [meter["id"] for meter in api.get("/meters").json()["items"]] == ["gym"]


def test_a_patch_keeps_what_it_leaves_out_and_null_restores_the_default(api):
    api.patch("/meters/gym", json={"forecast": {"band": 0.9}, "tariff": {"price": 0.2}})
    gym = api.patch("/meters/gym", json={"location": None, "forecast": {"output": "3d"}}).json()
    assert (gym["name"], gym["location"], gym["interval"], gym["tariff"]["price"]) == ("Gym", None, "PT15M", 0.2)
    assert (gym["forecast"]["band"], gym["forecast"]["output"]) == (0.9, "P3D")


def test_meters_are_found_by_words_in_name_or_location(api):
    api.post("/meters", json=GYM | {"id": "kitchen", "name": "Küche"})
    for words, ids in (("panel 2b", ["gym"]), ("küche", ["kitchen"]), ("%", [])):
        assert [meter["id"] for meter in api.get("/meters", params={"search": words}).json()["items"]] == ids


def test_what_gives_readings_their_meaning_is_fixed_once_there_are_any(rig, api):
    assert api.patch("/meters/gym", json={"interval": "1h"}).status_code == 200
    rig.push("gym", school_load("2025-02-04", "2025-02-05"))
    reply = api.patch("/meters/gym", json={"unit": "W"})
    assert reply.status_code == 409 and reply.json()["detail"].startswith("unit: ")


def test_a_misspelt_site_or_path_is_named(api):
    for path in (
        "/meters",
        "/signals",
        "/forecasts",
        "/accuracy",
        "/profiles",
        "/incidents",
        "/planned-work",
        "/imports",
    ):
        assert api.get(path, params={"site": "school"}).status_code == 200
        assert api.get(path, params={"site": "schol"}).json()["detail"] == "there is no site 'schol'"
    assert "no route /api/v1/meter;" in api.get("/meter").json()["detail"]
    assert "does not take PUT" in api.put("/meters/gym").json()["detail"]


def test_a_retired_meter_keeps_its_readings_until_it_is_deleted(rig, api):
    rig.push("gym", school_load("2025-02-04", "2025-02-05", "15min"))
    assert api.delete("/meters/gym").status_code == 409
    api.patch("/meters/gym", json={"retired": True})
    assert rig.items("/meters") == [] and len(rig.items("/meters", retired=True)) == 1
    assert len(rig.items("/meters/gym/readings")) == 96
    assert api.post("/meters/gym/readings", json={"items": []}).status_code == 409

    rig.ok(api.delete("/meters/gym"))
    api.post("/meters", json=GYM)
    rig.work()
    assert rig.items("/meters/gym/readings") == []


def test_a_definition_from_the_file_is_read_only_and_removing_it_keeps_its_readings(rig):
    rig.configure(SCHOOL + meter_entry("sub", more='parent = "main"') + meter_entry())
    rig.push("main", school_load("2025-02-04", "2025-02-05"))
    for path in ("/meters/main", "/sites/school"):
        assert "configuration file" in rig.api.patch(path, json={"sensitivity": "low"}).json()["detail"]
    rig.configure("")
    assert rig.get("/meters/main")["retired"] and len(rig.items("/meters/main/readings")) == 24
    assert "timezone: " in rig.api.patch("/sites/school", json={"timezone": "UTC"}).json()["detail"]
    rig.configure(SCHOOL + meter_entry())
    assert [meter["id"] for meter in rig.items("/meters")] == ["main"]


def test_a_namesake_and_an_unsaid_fuel_are_saved_with_a_warning(rig):
    def warned_of(reply):
        return [warning.partition(":")[0] for warning in rig.ok(reply)["warnings"]]

    assert warned_of(rig.api.post("/sites", json={"id": "a", "name": "Hill", "timezone": "UTC"})) == []
    assert warned_of(rig.api.post("/sites", json={"id": "b", "name": "HILL", "timezone": "UTC"})) == ["name"]
    assert warned_of(rig.api.patch("/sites/b", json={"name": "Vale"})) == []
    meter = {"site": "a", "name": "Main", "kind": "power", "unit": "kW", "interval": "1h"}
    assert warned_of(rig.api.post("/meters", json=meter | {"id": "one"})) == []
    assert warned_of(rig.api.post("/meters", json=meter | {"id": "elsewhere", "site": "b"})) == []
    in_kwh = meter | {"id": "two", "kind": "energy", "unit": "kWh"}
    assert warned_of(rig.api.post("/meters", json=in_kwh)) == ["name", "measures"]
    assert warned_of(rig.api.patch("/meters/two", json={"name": "Kitchen", "measures": "gas"})) == []


@pytest.mark.parametrize(
    ("timezone", "country", "meant"),
    [
        ("EST", None, "America/New_York"),
        ("UTC", "GB-ENG", "Europe/London"),
        ("Etc/GMT-1", "DE", "Europe/Berlin"),
        ("Etc/GMT+6", "US", "America/Chicago"),
        ("UTC", None, None),
        ("EST", "PA", None),
        ("CET", "DE", None),
        ("America/Phoenix", "US", None),
    ],
)
def test_a_bare_offset_is_doubted_where_the_clocks_change(timezone, country, meant):
    assert zone_with_summer_time(timezone, country, 2025) == meant


def test_the_api_and_set_up_doubt_a_zone_without_summer_time(rig):
    site = {"name": "Annex", "timezone": "UTC", "country": "GB"}
    assert "Do the clocks change there?" in signed_in(rig).post("/setup/sites", data=site).text
    assert rig.items("/sites") == []
    (warning,) = rig.ok(rig.api.post("/sites", json=site | {"id": "annex"}))["warnings"]
    assert warning.startswith("timezone:") and "Europe/London" in warning
