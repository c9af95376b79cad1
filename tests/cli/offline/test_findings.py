import pandas as pd
import pytest
from typer.testing import CliRunner

from app.cli.findings import commands
from app.core.errors import Invalid
from tests.support.wasteful import ZONE, Building

school = Building(days=140)
GYM = Building(days=140, seed=1).load + 8 * (school.day >= 90)


def run(folder, columns, *options):
    pd.DataFrame(columns).to_csv(folder / "in.csv")
    arguments = [str(folder / "in.csv"), "--timezone", ZONE, "--kind", "power", "--unit", "kW", "--out", str(folder)]
    said = CliRunner().invoke(commands, [*arguments, *options], catch_exceptions=False).output
    return said, pd.read_csv(folder / "findings.csv")


def test_a_file_gives_priced_findings_and_a_report_in_which_names_stay_text(tmp_path):
    said, table = run(tmp_path, {"=<b>gym": GYM}, "--price", "0.25", "--from", "2024-04-20", "--to", "2024-05-10")
    assert table[["meter", "kind", "since"]].to_numpy().tolist() == [["'=<b>gym", "baseload", "2024-03-31"]]
    assert (table.excess[0], table.cost[0]) == pytest.approx((8 * 24 * 20, 2 * 24 * 20), rel=0.08)
    report = (tmp_path / "report.html").read_text("utf-8")
    assert "It rose around 31 Mar 2024" in said and "What stays on day and night" in report and "<b>gym" not in report


def test_a_submeter_in_the_file_is_counted_once_unless_it_is_said_to_be_separate(tmp_path):
    columns = {"main": school.load + GYM, "gym": GYM}
    said, table = run(tmp_path, columns)
    assert list(table.meter) == ["gym"] and "main: taken to include gym" in said
    assert sorted(run(tmp_path, columns, "--separate")[1].meter) == ["gym", "main"]


def test_a_column_that_may_or_may_not_be_a_submeter_keeps_its_waste_and_is_asked_about(tmp_path):
    columns = {"main": 50 * (school.load + 8 * (school.day >= 90)), "kiosk": GYM / 5}
    said, table = run(tmp_path, columns)
    assert table.excess.tolist() == run(tmp_path, columns, "--separate")[1].excess.tolist()
    assert "kiosk: the readings cannot tell whether it is part of main" in said


def test_no_findings_is_a_table_with_its_header_and_the_reason(tmp_path):
    said, table = run(tmp_path, {"tidy": school.load, "new": school.load[-100:]}, "--separate")
    assert table.empty and list(table)[:4] == ["meter", "kind", "excess", "sentence"]
    assert "tidy: no lasting waste found" in said and "new: too few readings" in said


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--from", "2025-01-01"], "run from 2024-01-01 to 2024-05-19"),
        (["--from", "2024-03-01", "--to", "2024-02-01"], "must be before"),
        (["--main", "mian"], "there is no meter 'mian'"),
    ],
)
def test_options_that_do_not_fit_the_file_are_refused(tmp_path, options, cause):
    with pytest.raises(Invalid, match=cause):
        run(tmp_path, {"main": GYM}, *options)
