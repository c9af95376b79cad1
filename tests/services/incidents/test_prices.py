from dataclasses import replace

import pytest

from app.cli.server.jobs import JOBS
from tests.support.judged_school import CONFIG
from tests.support.rig import at


def test_a_past_incident_keeps_its_price_until_that_of_its_own_days_is_corrected(school, monkeypatch):
    def cost_with(tariff):
        school.advance(days=1)
        school.configure(CONFIG.replace("price = 0.2", tariff))
        school.work(("train",))
        return school.get(f"/incidents/{incident['id']}")["cost"]

    monkeypatch.setitem(JOBS, "forecast", replace(JOBS["forecast"], run=lambda service, task: None))
    school.add("pool", "2025-01-31 18:00", 12, 60)
    school.resend("pool", at("2025-01-31"), at("2025-02-02"))
    school.judge()
    (incident,) = school.incidents(meter="pool", status="ended")
    assert cost_with("price = 0.4") == incident["cost"] > 0
    assert cost_with("price = 0.6, since = 2025-01-31") == pytest.approx(3 * incident["cost"], abs=0.05)


def test_a_past_incident_keeps_its_own_currency_and_loses_a_price_that_was_never_its_own(school, monkeypatch):
    def priced_with(config):
        school.advance(days=1)
        school.configure(config)
        school.work(("train",))
        stored = school.get(f"/incidents/{incident['id']}")
        return stored["cost"], stored["currency"]

    monkeypatch.setitem(JOBS, "forecast", replace(JOBS["forecast"], run=lambda service, task: None))
    school.add("pool", "2025-01-31 18:00", 12, 60)
    school.resend("pool", at("2025-01-31"), at("2025-02-02"))
    school.judge()
    (incident,) = school.incidents(meter="pool", status="ended")
    in_yen = CONFIG.replace("price = 0.2", 'price = 30, currency = "JPY", billing_day = 2')
    for config in (in_yen, CONFIG.replace("tariff = { price = 0.2 }", ""), in_yen):
        assert priced_with(config) == (pytest.approx(incident["cost"]), "USD")
    assert priced_with(in_yen + 'measures = "gas"') == (None, None)


def test_the_flagged_list_is_in_order_of_worth_whatever_the_currencies(school):
    tariffs = {"Main": 'price = 30, currency = "JPY"', "Pool": "price = 0.2"}
    config = CONFIG.replace("tariff = { price = 0.2 }", "").replace('parent = "main"', "")
    for name, tariff in tariffs.items():
        config = config.replace(f'name = "{name}"', f'name = "{name}"\ntariff = {{ {tariff} }}')
    school.configure(config)
    for meter, kilowatts in (("main", 30), ("gym", 90), ("pool", 200)):
        school.add(meter, "2025-02-05 17:00", 24, kilowatts)
    school.until("2025-02-05 23:00")
    school.work(("ask",))
    assert school.flagged(limit=1) == ["pool", "gym", "main"]
    school.until("2025-02-06 01:00")
    assert school.flagged() == ["pool", "gym", "main"]
