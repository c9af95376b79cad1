from datetime import date
from math import nan

import pandas as pd
import pytest

from app.analysis.measures import plain_measures
from app.analysis.tariff import Tariff
from app.analysis.tariff_changes import succeeding
from app.services.catalog.meters import get_meter
from app.services.catalog.sites import get_site
from tests.support.judged_school import alerts
from tests.support.rig import SCHOOL, ZONE, at, meter_entry, school_load
from tests.support.visiting import signed_in

TARIFFS = """
tariff = { price = 0.2 }
tariffs.gas = { price = 1.5, per = "therm" }
tariffs.water = { price = 3, per = "m3" }
"""


def price(rig, id):
    """Of one of the meter's own amounts."""
    with rig.engine.connect() as db:
        pricing = get_meter(db, id).pricing(get_site(db, "school"))
    return pricing and pricing.factor * pricing.tariff.price


@pytest.mark.parametrize(
    ("unit", "name", "measures"),
    [
        ("kW", "main", "electricity"),
        ("kWh", "Gas", "gas"),
        ("kWh", "kitchen_gas2", "gas"),
        ("kWh", "GasMeter", "gas"),
        ("kWh", "MPRN 1234567", "gas"),
        ("kW", "PVInverter", "generation"),
        ("kW", "HeatPump2", "electricity"),
        ("kWh", "Las Vegas wing", "electricity"),
        ("kW", "Heat pump", "electricity"),
        ("kW", "Hot water heater", "electricity"),
        ("MWh", "Heat meter", "heat"),
        ("kWh", "Chilled water", None),
        ("kWh", "Solar thermal", None),
        ("kW", "Solar panel", "generation"),
        ("kVA", "Gas store", "electricity"),
        ("therm", "main", "gas"),
        ("GJ", "main", None),
        ("m3", "main", None),
        ("ccf", "Water", "water"),
        ("gpm", "main", "water"),
        ("L", "Heating oil", None),
    ],
)
def test_what_a_meter_measures_is_inferred_only_where_plain(unit, name, measures):
    assert plain_measures(unit, name) == measures


def test_each_meter_is_priced_by_the_tariff_for_what_it_measures(rig):
    rig.configure(
        SCHOOL
        + TARIFFS
        + meter_entry("main", unit="MW")
        + meter_entry("pv")
        + meter_entry("boiler", more='measures = "gas"')
        + meter_entry("heat")
        + meter_entry("gas", kind="energy", unit="m3")
        + meter_entry("intake", kind="energy", unit="L")
        + meter_entry("own", more='tariff = { price = 90, per = "MWh" }')
    )
    prices = {id: price(rig, id) for id in ("main", "pv", "boiler", "intake", "own")}
    assert prices == pytest.approx({"main": 200, "pv": 0.2, "boiler": 1.5 / 29.3071, "intake": 0.003, "own": 0.09})
    assert price(rig, "heat") is price(rig, "gas") is None


def test_an_inference_follows_the_name_and_a_statement_does_not(rig):
    rig.configure(SCHOOL)
    rig.ok(rig.api.post("/meters", json={"id": "m", "site": "school", "kind": "power", "unit": "kW", "interval": "1h"}))
    changes = ({"location": "B1"}, {"name": "Gas"}, {"measures": "electricity"}, {"name": "Gas lab"})
    measured = [rig.ok(rig.api.patch("/meters/m", json=change))["measures"] for change in changes]
    assert measured == ["electricity", "gas", "electricity", "electricity"]
    assert "not water" in rig.api.patch("/meters/m", json={"measures": "water"}).json()["detail"]


JANUARY_TO_MAY = pd.date_range("2025-01-15", periods=5, freq="30D")


@pytest.mark.parametrize(
    ("changes", "prices"),
    [
        ([(3, {"price": 2})], [1, 1, 2, 2, 2]),
        ([(1, {"price": 2})], [2, 2, 2, 2, 2]),
        ([(3, {"price": 9}), (3, {"price": 2})], [1, 1, 2, 2, 2]),
        ([(4, {"price": 9, "since": "2025-02-01"}), (4, {"price": 2})], [1, 2, 2, 2, 2]),
        ([(2, {"price": 2}), (4, {"price": 3}), (5, {"price": 4, "since": "2025-03-01"})], [1, 2, 4, 4, 4]),
        ([(2, {"price": 2}), (4, {"price": 3, "since": "always"})], [3, 3, 3, 3, 3]),
        ([(2, {"price": 2, "since": "2025-05-01"}), (3, {"price": 3})], [1, 1, 1, 1, 3]),
        ([(2, {"price": 2}), (4, {"price": 3000, "per": "MWh"})], [1000, 2000, 2000, 3000, 3000]),
        ([(2, {"price": 2}), (4, {"price": 2, "currency": "EUR"})], [1, 2, 2, 2, 2]),
        ([(2, {"price": 2}), (4, {"price": 3, "currency": "EUR"})], [nan, nan, nan, 3, 3]),
        ([(4, {"price": 3, "currency": "EUR", "since": "always"})], [3, 3, 3, 3, 3]),
        ([(4, {"price": 1, "currency": "EUR", "since": "2025-03-01"})], [nan, nan, 1, 1, 1]),
        ([(3, {"price": 2}), (3, {"price": 2, "currency": "EUR"})], [nan, nan, 2, 2, 2]),
        ([(2, {"price": 2, "currency": "EUR"}), (4, {"price": 3})], [1, nan, nan, 3, 3]),
        ([(2, {"price": 2, "per": "m3"}), (4, {"price": 3})], [1, nan, nan, 3, 3]),
        ([(2, {"price": 2}), (4, {"price": 3, "per": "m3"})], [nan, nan, nan, 3, 3]),
        ([(3, {"price": 2}), (4, {"price": 2, "earlier": [{"until": "2025-02-01", "price": 5}]})], [5, 1, 2, 2, 2]),
        ([(4, {"price": 3, "earlier": [{"until": "2025-02-01", "price": 5}]})], [5, 3, 3, 3, 3]),
    ],
)
def test_a_price_holds_from_its_day_however_often_it_is_given_again(changes, prices):
    """Each change is made on the first of a month. The first tariff was saved in January."""
    tariff = succeeding(None, Tariff(price=1), date(2025, 1, 1))
    for month, given in changes:
        tariff = succeeding(tariff, Tariff(**given), date(2025, month, 1))
    assert list(tariff.prices(JANUARY_TO_MAY)) == pytest.approx(prices, nan_ok=True)
    restarted = succeeding(tariff, Tariff(**changes[-1][1]), date(2025, 6, 1))
    assert list(restarted.prices(JANUARY_TO_MAY)) == pytest.approx(prices, nan_ok=True)


def test_prices_that_a_file_lists_stay_in_the_currency_in_which_they_were_listed():
    listed = [{"until": "2025-02-01", "price": 5}]
    tariff = succeeding(None, Tariff(price=4, currency="BGN", earlier=listed), date(2025, 1, 1))
    for month in (4, 5):
        tariff = succeeding(tariff, Tariff(price=2, currency="EUR", earlier=listed), date(2025, month, 1))
        assert [(each.price, each.currency) for each in tariff.earlier] == [(5, "BGN"), (4, "BGN")]


def test_a_restart_with_since_always_does_not_make_a_slip_of_an_old_price():
    tariff = succeeding(None, Tariff(price=1, since="always"), date(2025, 1, 1))
    for given in (Tariff(price=1, since="always"), Tariff(price=2)):
        tariff = succeeding(tariff, given, date(2025, 3, 1))
    assert list(tariff.prices(JANUARY_TO_MAY)) == [1, 1, 2, 2, 2]


def monthly_costs(rig):
    """Of December and January, at a steady kW."""
    rig.work(("ask",))
    own, sites = (rig.items(f"{path}/months")[:2] for path in ("/meters/main", "/sites/school"))
    assert [month["cost"] for month in own] == [month["cost"] for month in sites]
    return [(month["cost"] and round(month["cost"] / month["use"], 3), month["demand_cost"]) for month in own]


def feed(rig):
    rig.push("main", pd.Series(1.0, pd.date_range(at("2024-12-01"), at("2025-02-01"), freq="h", inclusive="left")))


def test_a_new_price_in_the_file_leaves_the_past_months(rig):
    rig.configure(SCHOOL + "tariff = { price = 0.2, demand_charge = 10 }\n" + meter_entry())
    feed(rig)
    for _restart in range(2):
        rig.advance(days=1)
        rig.configure(SCHOOL + "tariff = { price = 0.3, demand_charge = 12 }\n" + meter_entry())
        assert monthly_costs(rig) == [(0.2, 10), (0.2, 10)]
    own = "tariff = { price = 0.5, demand_charge = 7, since = 2025-01-01 }"
    for _restart in range(2):
        rig.advance(days=1)
        rig.configure(SCHOOL + "tariff = { price = 0.3, demand_charge = 12 }\n" + meter_entry(more=own))
        assert monthly_costs(rig) == [(0.2, 10), (0.5, 7)]


def test_the_page_dates_only_the_price_that_was_changed(rig):
    gas = {"price": 1, "per": "kWh", "earlier": [{"until": "2025-01-20", "price": 2}]}
    site = {"id": "school", "timezone": ZONE, "tariff": {"price": 0.2}, "tariffs": {"gas": gas}}
    rig.ok(rig.api.post("/sites", json=site))
    rig.configure(meter_entry())
    feed(rig)
    browser = signed_in(rig)
    form = {"timezone": ZONE, "price": "0.3", "tariffs.gas.price": "1", "tariffs.gas.per": "kWh"}
    assert browser.post("/setup/sites/school", data=form | {"prices_hold": "since"}).status_code == 422
    assert browser.post("/setup/sites/school", data=form | {"since": "2025-01-01"}).status_code == 303
    assert monthly_costs(rig) == [(0.2, None), (0.3, None)]
    page = browser.get("/setup/tariff").text
    assert "Before Wed 1 Jan 2025: 0.2 USD per kWh" in page and "Before Mon 20 Jan 2025: 2 USD per kWh" in page


def test_a_tariff_that_is_removed_and_put_back_finds_its_past(rig):
    rig.configure(SCHOOL + "tariff = { price = 0.2 }\n" + meter_entry())
    feed(rig)
    rig.advance(days=1)
    rig.configure(SCHOOL + "tariff = { price = 0.3, since = 2025-01-01 }\n" + meter_entry())
    for _restart in range(2):
        rig.advance(days=1)
        rig.configure(SCHOOL + meter_entry())
    assert rig.get("/sites/school")["tariff"] is None
    rig.configure(SCHOOL + "tariff = { price = 0.4 }\n" + meter_entry())
    assert monthly_costs(rig) == [(0.2, None), (0.3, None)]
    assert price(rig, "main") == 0.4


def test_a_meter_that_gives_up_its_own_tariff_keeps_it_for_the_past_unless_it_was_a_mistake(rig):
    rig.configure(SCHOOL + "tariff = { price = 0.2 }\n")
    meter = {"id": "main", "site": "school", "kind": "power", "unit": "kW", "interval": "1h", "tariff": {"price": 0.5}}
    rig.ok(rig.api.post("/meters", json=meter))
    feed(rig)
    for patch in ({"tariff": None}, {"location": "B1"}, {"tariff": {"price": 0.7}}, {"tariff": None}):
        rig.advance(days=1)
        rig.ok(rig.api.patch("/meters/main", json=patch))
        assert monthly_costs(rig) == [(0.5, None), (0.5, None)]
    assert price(rig, "main") == 0.2
    browser = signed_in(rig)
    assert "0.5 USD per kWh" in browser.get("/setup/meters/main").text
    assert browser.post("/setup/meters/main", data={"prices_hold": "always"}).status_code == 303
    assert monthly_costs(rig) == [(0.2, None), (0.2, None)]


def test_days_before_a_new_currency_have_no_cost_until_their_prices_are_given_in_it(rig):
    old = {"price": 0.4, "currency": "BGN", "demand_charge": 20}
    rig.ok(rig.api.post("/sites", json={"id": "school", "timezone": ZONE, "tariff": old}))
    rig.configure(meter_entry())
    feed(rig)
    new = {"price": 0.21, "currency": "EUR", "demand_charge": 10, "since": "2025-01-01"}
    saved = rig.ok(rig.api.patch("/sites/school", json={"tariff": new}))
    assert monthly_costs(rig) == [(None, None), (0.21, 10)]
    assert [(each["price"], each["currency"]) for each in saved["tariff"]["earlier"]] == [(0.4, "BGN")]
    assert "before 2025-01-01" in saved["warnings"][0]
    assert "0.4 BGN per kWh" in signed_in(rig).get("/setup/tariff").text
    converted = {"earlier": [{"until": "2025-01-01", "price": 0.2}]}
    assert rig.ok(rig.api.patch("/sites/school", json={"tariff": converted}))["warnings"] == []
    assert monthly_costs(rig) == [(0.2, None), (0.21, 10)]


def test_a_tariff_that_names_no_currency_is_in_that_of_the_site(rig):
    tariffs = 'tariff = { price = 30, currency = "JPY" }\ntariffs.gas = { price = 150, per = "m3" }\n'
    for _restart in range(2):
        rig.configure(SCHOOL + tariffs + meter_entry(more="tariff = { price = 25 }"))
        assert rig.get("/sites/school")["tariffs"]["gas"]["currency"] == "JPY"
        assert rig.get("/meters/main")["tariff"]["currency"] == "JPY"


def test_a_currency_that_the_file_had_forgotten_reaches_the_tariffs_that_name_none(rig):
    for currency in ("", ', currency = "GBP"'):
        tariffs = f'tariff = {{ price = 0.2{currency} }}\ntariffs.gas = {{ price = 1, per = "therm" }}\n'
        rig.configure(SCHOOL + tariffs + meter_entry(more="tariff = { price = 0.3 }"))
        rig.advance(days=1)
    both = (rig.get("/sites/school")["tariffs"]["gas"], rig.get("/meters/main")["tariff"])
    assert [(tariff["currency"], tariff["earlier"]) for tariff in both] == [("GBP", [])] * 2
    rig.configure(SCHOOL + tariffs + meter_entry(more='tariff = { price = 0.3, currency = "USD" }'))
    assert rig.ok(rig.api.patch("/meters/main", json={"location": "B1"}))["tariff"]["currency"] == "USD"


@pytest.mark.parametrize("path", ["/sites/school", "/meters/main"])
def test_a_patch_changes_what_it_names_and_a_tariff_that_is_sent_back_nothing(rig, path):
    site = {"id": "school", "timezone": ZONE, "tariff": {"price": 0.2, "currency": "EUR"}}
    rig.ok(rig.api.post("/sites", json=site))
    meter = {"id": "main", "site": "school", "kind": "power", "unit": "kW", "interval": "1h"}
    rig.ok(rig.api.post("/meters", json=meter | {"tariff": {"price": 0.2, "currency": "USD"}}))
    currency = rig.get(path)["tariff"]["currency"]
    for patch in ({"price": 300, "per": "MWh"}, {"price": 0.4, "per": None}, {"price": 0.5, "since": "2025-06-01"}):
        rig.advance(days=1)
        tariff = rig.ok(rig.api.patch(path, json={"tariff": patch}))["tariff"]
        rig.advance(days=1)
        assert rig.ok(rig.api.patch(path, json={"tariff": tariff}))["tariff"] == tariff
    assert (tariff["price"], tariff["per"], tariff["currency"]) == (0.5, "kWh", currency)
    assert [(each["price"], each["per"]) for each in tariff["earlier"]] == [(0.2, None), (300, "MWh"), (0.4, None)]


def test_a_meter_that_turns_out_to_measure_gas_does_not_keep_the_price_of_electricity_for_its_past(rig):
    rig.configure(SCHOOL + "tariff = { price = 0.2 }\n" + meter_entry())
    feed(rig)
    rig.advance(days=1)
    rig.configure(
        SCHOOL + "tariff = { price = 0.2 }\n" + meter_entry(more='measures = "gas"\ntariff = { price = 0.05 }')
    )
    assert monthly_costs(rig) == [(0.05, None), (0.05, None)]


def test_a_group_has_no_price_for_days_on_which_its_meters_had_different_ones(rig):
    sites = SCHOOL + "tariff = { price = 0.2 }\n" + SCHOOL.replace("school", "annex")
    sites += "tariff = { price = 0.2, earlier = [{ until = 2025-01-01, price = 0.9 }] }\n"
    groups = '[groups.both]\nadd = ["main", "far"]\n[groups.billed]\nadd = ["main", "far"]\nsite = "annex"\n'
    rig.configure(sites + meter_entry() + meter_entry("far").replace("school", "annex") + groups)
    for id in ("main", "far"):
        rig.push(id, pd.Series(1.0, pd.date_range(at("2024-12-31 19:00"), periods=10, freq="h")))
    costs = {id: [month["cost"] for month in rig.items(f"/groups/{id}/months")] for id in ("both", "billed")}
    assert costs == {"both": [None, 2], "billed": [9, 2]}


def test_a_group_of_gas_and_electricity_is_not_priced_as_electricity(rig):
    groups = '[groups.mixed]\nadd = ["main", "gas"]\n[groups.alike]\nadd = ["main", "annex"]\n'
    rig.configure(SCHOOL + TARIFFS + meter_entry() + meter_entry("gas") + meter_entry("annex") + groups)
    for id in ("main", "gas", "annex"):
        rig.push(id, pd.Series(1.0, pd.date_range(at("2025-02-01"), periods=10, freq="h")))
    assert [rig.items(f"/groups/{id}/months")[-1]["cost"] for id in ("mixed", "alike")] == [None, 4]


def test_a_submeter_of_a_gas_meter_measures_gas_unless_its_name_objects(rig):
    below = "".join(meter_entry(id, kind="energy", unit="kWh", more='parent = "gas"') for id in ("m2", "pump"))
    for _restart in range(2):
        rig.configure(SCHOOL + TARIFFS + meter_entry("gas", kind="energy", unit="kWh") + below)
        assert [rig.get(f"/meters/{id}")["measures"] for id in ("m2", "pump")] == ["gas", "electricity"]


def test_a_price_that_rests_on_an_assumption_says_so_until_an_administrator_settles_it(rig):
    rig.configure(SCHOOL + TARIFFS + meter_entry("m7", kind="energy", unit="kWh", more='forecast.model = "last-week"'))
    load = school_load("2025-01-18", "2025-02-05 12:00")
    load[at("2025-02-04 18:00") :] += 100
    rig.push("m7", load)
    rig.work()
    (incident,) = rig.items("/incidents")
    assert "Priced as electricity" in alerts(rig)[0].body
    browser = signed_in(rig)
    pages = ("/", f"/incidents/{incident['id']}", "/meters/m7", "/months", "/months?meter=m7", "/months/school/2025-01")
    assert [page for page in pages if "is priced as electricity" not in browser.get(page).text] == []

    for back, goes_to in (("//example.org", "/"), ("/months?meter=m7", "/months?meter=m7")):
        reply = browser.post("/setup/meters/m7/measures", data={"measures": "gas", "back": back})
        assert reply.headers["location"] == goes_to
    rig.work()
    assert [page for page in pages if "priced as electricity" in browser.get(page).text] == []
    (incident,) = rig.items("/incidents")
    assert incident["cost"] == pytest.approx(incident["excess"] * 1.5 / 29.3071)
