import pytest

from tests.incidents.school import alerts
from tests.rig import at


@pytest.mark.parametrize("arrivals", [("gym", "main"), ("main", "gym"), ("main gym",)])
def test_a_submeter_is_named_and_alerts_once_whichever_is_judged_first(school, arrivals):
    school.add("main gym", "2025-02-05 17:00", 12, 40)
    for hour in (22, 23):
        for meters in arrivals:
            school.until(f"2025-02-05 {hour}:00", meters)
    (main,), (gym,), (listed,) = (school.incidents(**query) for query in ({"meter": "main"}, {"meter": "gym"}, {}))
    assert main["submeter"] == "Gym" and "Gym accounts for all of it" in main["sentence"]
    assert {main["part_of"], gym["part_of"]} == {None, listed["id"]}
    assert len(alerts(school)) == 1 and set(school.flagged()) == {"main", "gym"}

    school.act(gym, "verdict", verdict="expected_once")
    assert school.flagged() == []
    school.api.delete(f"/incidents/{main['id']}/verdict")
    assert set(school.flagged()) == {"main", "gym"}


def test_faults_on_a_meter_and_a_submeter_that_does_not_explain_it_are_two(school):
    school.add("main", "2025-02-05 17:00", 12, 120)
    school.add("gym", "2025-02-05 17:00", 12, 25)
    school.until("2025-02-05 23:00")
    assert len(school.incidents()) == len(alerts(school)) == 2


def test_a_power_cut_is_told_once_and_by_the_main_meter(school):
    school.use.loc[school.use.index >= school.now, ["main", "gym"]] = 0
    for meters in ("gym", "main"):
        school.until("2025-02-05 16:00", meters)
    (incident,) = school.incidents()
    assert (incident["meter"], incident["priority"]) == ("main", "high") and len(alerts(school)) == 1


@pytest.mark.parametrize("held_back", [True, False])
def test_a_submeter_alerts_for_itself_if_the_withdrawn_alert_above_it_was_never_sent(school, held_back):
    school.add("main gym", "2025-02-05 17:00", 12, 40)
    for meters in ("main", "gym"):
        school.until("2025-02-05 22:00", meters)
    if not held_back:
        school.work(("connect",))
    school.add("main", "2025-02-05 17:00", 12, -40)
    school.resend("main", at("2025-02-05 17:00"), school.now)
    school.judge()
    school.until("2025-02-05 23:00")
    assert school.flagged() == ["gym"]
    assert [alert.title.partition(":")[0] for alert in alerts(school)] == ["Main", "Gym"][: 1 + held_back]
