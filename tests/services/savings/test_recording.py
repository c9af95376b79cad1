from datetime import date

import pytest

from app.services.savings.recording import record_fix
from app.services.savings.schemas import ChangeDetails
from tests.support.heated_school import heated_school
from tests.support.rig import SCHOOL, at, meter_entry
from tests.support.visiting import signed_in

QUICK = 'forecast = { model = "last-week" }'
CONFIG = f"""{SCHOOL}
tariff = {{ price = 0.2 }}
{meter_entry("main", more=QUICK)}
{meter_entry("annex", unit="W", more=QUICK)}
[signals.outside]
site = "school"
role = "temperature"
[groups.both]
add = ["main", "annex"]
"""
LIGHTS = {"meter": "main", "title": "LED <lights>", "day": "2025-01-15", "cost": 500}
LANES = ("ask",)


@pytest.fixture
def school(rig):
    """From 15 January the main meter uses 10 kW less."""
    rig.configure(CONFIG)
    rig.load, temperature = heated_school(date(2024, 11, 1), date(2025, 2, 15))
    rig.load[at("2025-01-15") :] -= 10
    rig.push_signal("outside", temperature[: rig.now])
    rig.push("main", rig.load[: at("2025-02-05 11:00")])
    return rig


def recorded(rig, **change):
    id = rig.ok(rig.api.post("/savings", json=LIGHTS | change))["id"]
    rig.work(lanes=LANES)
    return rig.get(f"/savings/{id}")


def test_a_saving_grows_with_the_days_and_follows_the_tariff(school):
    saving = recorded(school)
    path = f"/savings/{saving['id']}"
    assert (saving["status"], saving["unit"], saving["through"]) == ("saving", "kWh", "2025-02-04")
    assert saving["saving"] == pytest.approx(21 * 240, rel=0.12)
    assert (saving["paid_back"], saving["currency"], saving["site"]) == (True, "USD", "school")
    days = school.items(f"{path}/days")
    assert len(days) == 21 and days[-1]["total"] == pytest.approx(saving["saving"], rel=1e-5)
    assert school.api.get("/savings", headers={"Accept": "text/csv"}).text.count("LED <lights>") == 1

    school.advance(days=2)
    school.push("main", school.load[at("2025-02-05 12:00") : at("2025-02-07 11:00")])
    school.configure(CONFIG.replace("0.2", "0.4, since = 2025-02-05"))
    school.work(lanes=LANES)
    later = school.get(path)
    assert later["saving"] - saving["saving"] == pytest.approx(2 * 240, rel=0.3)
    assert later["money"] == pytest.approx(saving["money"] + 0.4 * (later["saving"] - saving["saving"]), abs=0.05)
    assert later["yearly_money"] == pytest.approx(2 * saving["yearly_money"], rel=0.1)
    assert [day["baseline"] for day in school.items(f"{path}/days")[:21]] == [day["baseline"] for day in days]


def test_a_groups_saving_is_in_its_unit_and_says_which_later_changes_it_holds(school):
    school.push("annex", heated_school(date(2024, 11, 1), date(2025, 2, 5))[0] * 1000)
    recorded(school, day="2025-01-25", title="Timer")
    saving = recorded(school, meter=None, group="both")
    assert saving["saving"] == pytest.approx(21 * 240, rel=0.25)
    assert any("“Timer” on main" in remark for remark in saving["remarks"])
    assert [each["title"] for each in school.items("/savings", group="both")] == ["LED <lights>"]


def test_a_second_change_is_measured_from_the_level_that_the_first_left(school):
    recorded(school)
    assert recorded(school, day="2025-01-22", title="Nothing much")["status"] == "unclear"


def test_a_planned_shutdown_is_missing_and_not_saved(school):
    school.push("main", school.load[at("2025-01-20") : at("2025-01-26 23:00")] * 0)
    work = {"meter": "main", "start": "2025-01-20T05:00Z", "end": "2025-01-27T05:00Z"}
    school.ok(school.api.post("/planned-work", json=work))
    saving = recorded(school)
    assert (saving["days"], saving["missing_days"]) == (14, 7)
    assert saving["saving"] == pytest.approx(14 * 240, rel=0.15)
    assert school.items(f"/savings/{saving['id']}/days")[6]["saving"] is None


def test_too_early_a_day_is_said_plainly_and_can_be_corrected(school):
    saving = recorded(school, day="2024-11-10")
    assert saving["status"] == "no_baseline" and "has 9 days" in saving["sentence"]
    path = f"/savings/{saving['id']}"
    assert school.ok(school.api.patch(path, json={"day": "2025-01-15", "cost": None}))["status"] == "waiting"
    school.work(lanes=LANES)
    assert (school.get(path)["status"], school.get(path)["payback_day"]) == ("saving", None)
    school.ok(school.api.delete(path))
    assert school.items("/savings") == []


def test_what_cannot_be_a_change_is_refused_with_the_reason(school):
    recorded(school)
    for change, status, words in [
        ({}, 409, "already recorded"),
        ({"day": "2025-02-06"}, 422, "still to come"),
        ({"day": "0001-01-01"}, 422, "1980 or later"),
        ({"group": "both"}, 422, "either the meter or the group"),
        ({"meter": "pump"}, 422, "no meter 'pump'"),
        ({"since": "2025-01-15"}, 422, "begun before"),
        ({"incident": 77}, 422, "no incident 77"),
        ({"title": " "}, 422, "title"),
    ]:
        reply = school.api.post("/savings", json=LIGHTS | change)
        assert (reply.status_code, words in reply.json()["detail"]) == (status, True), reply.text
    assert school.client_as("viewer").post("/savings", json=LIGHTS).status_code == 403


def test_two_fixes_on_one_day_are_one_saving(school):
    with school.engine.begin() as db:
        for title in ("Timer", "Valve", "Valve"):
            record_fix(db, ChangeDetails(**LIGHTS | {"title": title}), "Sam", school.now)
    assert [(each["title"], each["cost"]) for each in school.items("/savings")] == [("Timer; Valve", 1000)]


def test_the_pages_record_show_and_correct_a_change(school):
    operator = signed_in(school, "operator")
    assert 'value="group both"' in operator.get("/savings/new").text
    path = operator.post("/savings", data=LIGHTS | {"subject": "meter main"}).headers["location"]
    assert "being worked out" in operator.get(path).text
    school.work(lanes=LANES)
    page = operator.get(path).text
    assert "LED &lt;lights&gt;" in page and "90% range" in page and "Paid back" in page and "CV(RMSE)" in page
    operator.post(path, data=LIGHTS | {"cost": "50000"})
    school.work(lanes=LANES)
    assert "earned back about" in operator.get(path).text
    assert "so far" in operator.get("/savings?meter=main").text


def test_a_groups_saving_names_a_later_change_on_a_submeter_of_one_of_its_meters(school):
    school.configure(CONFIG + meter_entry("gym", more='parent = "main"'))
    school.push("annex", heated_school(date(2024, 11, 1), date(2025, 2, 5))[0] * 1000)
    whole = recorded(school, meter=None, group="both")
    recorded(school, meter="gym", title="Lamps", day="2025-01-20")
    assert any("“Lamps” on gym" in remark for remark in school.get(f"/savings/{whole['id']}")["remarks"])


def test_a_saving_across_a_change_of_currency_has_no_sum_of_money_and_no_payback(school):
    school.configure(CONFIG.replace("0.2", '30, currency = "JPY", since = 2025-01-25'))
    saving = recorded(school)
    assert (saving["status"], saving["money"], saving["payback_years"]) == ("saving", None, None)
    assert saving["yearly_money"] > 30 * 150 * 365 and school.items(f"/savings/{saving['id']}/days")[0]["money"] is None
    browser = signed_in(school)
    assert "no price in JPY" in browser.get(f"/savings/{saving['id']}").text
    assert "0 JPY in" not in browser.get("/months/school/2025-01").text
