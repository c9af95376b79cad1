"""Numbers with a footnote or a mark of their quality in the same cell."""

import pytest

from tests.ingest.exports.reading import read


def readings(*cells, header="kWh", **options):
    rows = [f"2024-01-15 {hour:02}:00;{cell}" for hour, cell in enumerate(cells)]
    found = read("\n".join([f"time;{header}", *rows]), **options)
    return list(zip(found["value"], found["estimated"], strict=True))


@pytest.mark.parametrize(
    "cell",
    ["7.6*", "7.6 **", "*7.6", "~7.6", "7.6†", "7.6¹", "7.6 ²)", "7.6 [1]", "7.6 (b)", "7.6 E", "7.6e", "7.6 (E)",
     "7.6 est.", "7.6 (estimated)", "7.6 kWh*", "7.6 kWh E", "7.6 S", "7.6 R"],
)  # fmt: skip
def test_a_marked_number_is_an_estimate(cell):
    assert readings("5.1", cell, "6.2") == [(5.1, False), (7.6, True), (6.2, False)]


@pytest.mark.parametrize("cell", ["7.6 M", "7.6 (x1000)", "7.6 Sft3", "2*3", "E12", "7.6 (invalid)"])
def test_what_may_be_a_multiple_a_unit_or_a_fault_is_not_read(cell):
    assert readings("5.1", cell, "6.2") == [(5.1, False), (6.2, False)]


def test_every_cell_may_have_a_mark():
    assert readings("5,1 A", "1.007,6 E", "6,2 (actual)") == [(5.1, False), (1007.6, True), (6.2, False)]
    assert readings("5.1*", "7.6*") == [(5.1, True), (7.6, True)]


def test_a_unit_in_the_cells_is_no_mark():
    cells = ("5 m³", "7 m³*", "6 m³")
    assert readings(*cells, header="Water", meter="energy L 1h start") == [(5000, False), (7000, True), (6000, False)]
