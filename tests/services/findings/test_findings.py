import pytest

from app.services.savings.lookup import select_savings
from tests.support.rig import SCHOOL, at, meter_entry, school_load
from tests.support.visiting import signed_in

QUICK = 'forecast = { model = "last-week" }'
CONFIG = SCHOOL + meter_entry("main", more=QUICK) + meter_entry("gym", more=f'{QUICK}\nparent = "main"')
PRICED = CONFIG.replace(SCHOOL, SCHOOL + "tariff = { price = 0.2 }\n")
FIRST, ROSE = "2024-10-01", "2024-12-16"


def gym_load(first, stop, extra=10):
    load = school_load(first, stop, seed=1)
    return load + extra * (load.index >= at(ROSE))


def weekends(load):
    local = load.index.tz_convert("America/New_York")
    return 30 * ((local.day_of_week >= 5) & (local.isocalendar().week.to_numpy() % 2 == 0) & (local.hour // 8 == 1))


def feed(rig, first, stop, extra=10):
    gym, rest = gym_load(first, stop, extra), school_load(first, stop)
    rig.now = at(stop)
    rig.push("gym", gym)
    rig.push("main", gym + rest + weekends(rest))
    survey(rig)


def survey(rig):
    return rig.work(lanes=["ask"])


@pytest.fixture
def school(rig):
    rig.configure(PRICED)
    feed(rig, FIRST, "2025-02-05")
    return rig


def listed(rig, **query):
    return [(each["meter"], each["kind"], each["status"]) for each in rig.items("/findings", **query)]


def changes(rig):
    with rig.engine.connect() as db:
        return [(each.id, str(each.day), str(each.since), each.cost) for each in select_savings(db)]


def decide(rig, finding, decision, **more):
    return rig.api.post(f"/findings/{finding['id']}/decision", json={"decision": decision} | more)


def test_a_finding_without_a_price_is_ranked_fairly_beside_one_in_yen(rig):
    rig.configure(CONFIG.replace(QUICK, f'{QUICK}\ntariff = {{ price = 30, currency = "JPY" }}', 1))
    feed(rig, FIRST, "2025-02-05")
    assert [(each["meter"], each["currency"]) for each in rig.items("/findings", limit=1)] == [
        ("gym", None),
        ("main", "JPY"),
    ]


def test_findings_are_ranked_and_a_submeters_waste_is_not_its_main_meters_too(school):
    assert listed(school, limit=1) == [("gym", "baseload", "open"), ("main", "days_off", "open")]
    (gym,) = school.items("/findings", meter="gym", site="school")
    assert (gym["since"], gym["currency"]) == (ROSE, "USD")
    assert gym["yearly_cost"] == pytest.approx(0.2 * 10 * 8760, rel=0.08)
    chart = school.get(f"/findings/{gym['id']}")["chart"]
    assert chart["measured"][-1] - chart["reference"][-1] == pytest.approx(10, abs=1)
    assert "yearly_cost" in school.api.get("/findings", headers={"Accept": "text/csv"}).text
    assert school.api.get("/findings", params={"meter": "gmy"}).status_code == 404


def test_a_tariff_prices_them_and_they_keep_their_ids(school):
    ids = [each["id"] for each in school.items("/findings")]
    assert len(ids) == 2
    school.configure(CONFIG)
    survey(school)
    assert [(each["id"], each["yearly_cost"]) for each in school.items("/findings")] == [(id, None) for id in ids]


def test_a_days_readings_do_not_cost_a_survey_but_a_weeks_do(school):
    for day, expected in (("2025-02-06", False), ("2025-02-13", True)):
        school.now = at(day)
        school.push("gym", gym_load("2025-02-05", day))
        assert (("findings", "main") in survey(school)) is expected


def test_a_dismissed_finding_stays_away_until_it_doubles(school):
    gym = school.items("/findings")[0]
    assert decide(school, gym, "dismissed", note="New freezers").json()["decided_by"]
    feed(school, "2025-02-05", "2025-02-19")
    assert listed(school) == [("main", "days_off", "open")]
    assert listed(school, status="dismissed") == [("gym", "baseload", "dismissed")]
    feed(school, "2025-02-19", "2025-04-30", extra=50)
    assert school.items("/findings")[0]["id"] == gym["id"]


def test_a_fixed_finding_is_kept_and_waste_that_comes_back_is_a_new_one(school):
    gym = school.items("/findings")[0]
    fixed = decide(school, gym, "fixed", cost=80).json()
    assert fixed["fixed_on"] == "2025-02-05" and changes(school) == [(fixed["saving"], "2025-02-05", ROSE, 80)]
    assert decide(school, gym, "accepted").status_code == 409
    survey(school)
    assert listed(school, meter="gym") == []
    feed(school, "2025-02-05", "2025-03-12")
    (again,) = school.items("/findings", meter="gym")
    assert again["id"] != gym["id"] and again["first"] == "2025-02-05"
    assert school.get(f"/findings/{gym['id']}")["excess"] == gym["excess"]
    school.ok(school.api.delete(f"/findings/{gym['id']}/decision"))
    survey(school)
    assert [each["id"] for each in school.items("/findings", meter="gym")] == [gym["id"]]
    assert changes(school) == []


def test_one_that_the_readings_no_longer_show_is_gone(school):
    decide(school, school.items("/findings")[0], "accepted")
    feed(school, "2025-02-05", "2025-03-26", extra=0)
    assert listed(school, status="gone") == [("gym", "baseload", "gone")]


def test_decisions_that_cannot_be_are_refused(school):
    gym = school.items("/findings")[0]
    for decision, day, cause in (("fixed", "2025-02-06", "future"), ("fixed", "2020-01-01", FIRST)):
        assert cause in decide(school, gym, decision, fixed_on=day).json()["detail"]
    assert decide(school, gym, "accepted", fixed_on="2025-02-01").status_code == 422
    assert school.api.delete(f"/findings/{gym['id']}/decision").status_code == 409
    assert school.client_as("viewer").post(f"/findings/{gym['id']}/decision", json={}).status_code == 403


def test_the_pages_show_them_and_take_a_decision(school):
    browser, gym = signed_in(school), school.items("/findings")[0]
    assert "Baseload above its best" in browser.get("/findings").text
    browser.post(f"/findings/{gym['id']}/decision", data={"decision": "accepted", "note": "<b>Monday</b>"})
    assert "&lt;b&gt;Monday" in browser.get(f"/findings/{gym['id']}").text
    assert "Running on days off" not in browser.get("/findings?status=accepted").text


def test_the_home_page_and_the_weekly_digest_have_the_costliest(school, mailbox):
    assert "Where the money goes" in signed_in(school).get("/").text
    school.configure(f'{PRICED}[notifications.office]\nurl = "{mailbox.url}"\ndigest = "wed 00:00"\n')
    for _ in range(2):
        school.work(lanes=["connect"])
    (mail,) = mailbox.mail
    lines = mail.get_content().replace("\r", "").partition("Where the money goes:\n")[2].splitlines()
    assert lines[0].startswith("- gym: ") and lines[1].startswith("- main: ") and lines[1].endswith(" USD a year.")
