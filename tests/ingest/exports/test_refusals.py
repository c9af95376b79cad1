"""Files that cannot be read right. All values are invented."""

import pytest

from app.core.errors import Invalid
from tests.ingest.exports.reading import read
from tests.ingest.exports.small_tables import LONG, feed, table

HOURLY = table("time,kWh", "2024-01-17 {h}:00,{v}", range(12), [3, 1] * 6)


BLOCKS = "Gym\n" + HOURLY + "Pool\n" + HOURLY.replace(",3", ",4").replace(",1", ",2")


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        ("t,kWh\n03/04/2024,1\n03/05/2024,2\n", {}, "line 2.*dayfirst"),
        ("t,kWh\n13/04/2024 8:00,1\n04/13/2024 9:00,2\n", {}, "line 2 has the day first.*line 3"),
        ("t,kWh\n13/04/2024 8:00,1\n", {"dayfirst": False}, "cannot be read month first"),
        ('t,kWh\n2024-01-17 8:00,"1,234"\n', {}, "line 2.*decimal"),
        ("t,kWh\n2024-01-17 8:00,1,5\n", {}, "line 2 has more cells"),
        ('t,kWh,note\n2024-01-17 8:00,1,"a\n2024-01-17 9:00,2,b\n', {}, "line 2 is never closed"),
        ("t,kWh\n2024-01-17 8:00 XYT,1\n", {}, "XYT"),
        (HOURLY.replace("kWh", "Gas (m3)"), {}, "volume.*cannot be converted"),
        (HOURLY.replace("kWh", "Outside (°C)"), {}, "not a unit of meters"),
        (HOURLY.replace("kWh", "Temperature"), {}, "does not sound like a meter"),
        (table("t,Day centre (kWh),Pool (kWh)", "2024-01-17 {h}:00,9,{v}"), {}, "several series"),
        (table("t,Gym,Pool (kWh)", "2024-01-17 {h}:00,{v},{h}"), {}, "several series"),
        ("100,NEM13,202401190000,A,B\n900\n", {}, "NEM13"),
        (HOURLY.replace("kWh", "Use (kWh x 100)"), {}, "not a known unit"),
        (HOURLY, {"meter": "energy kWh 15min start"}, "every 1 h.*too coarse"),
        (HOURLY, {"meter": "counter kWh 1h start"}, "not running totals"),
        (table("t,kWh", "2024-01-17 {h}:00,{v}", range(5), [9000, 9002, 9005, 9006, 9010]), {}, "kind to 'counter'"),
        (
            table("t,kWh", "2024-01-17 {h}:00,{v}", range(12), [9000 + n * n for n in range(12)]),
            {},
            "kind to 'counter'",
        ),
        (LONG, {}, "several series.*'Gym'.*column"),
        (LONG, {"column": "Pool"}, "no column or point called 'Pool'.*'Gym'"),
        (BLOCKS, {}, "several series.*'Gym' and 'Pool'"),
        (table("Date,kWh", "2024-01-17,{v}", range(6), range(6)), {}, "lacks the time of day"),
        ("t,kWh\n2024-01-17 8:00,n/a\n2024-01-17 9:00,-9999\n", {}, "no usable value.*error code"),
        ("time,kWh\n", {}, "no rows"),
        ("a,b\n1,2\n3,4\n", {}, "no column of dates"),
        ("<html><body>Sign in</body></html>", {}, "web page"),
        (b"%PDF-1.7", {}, "PDF"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', {}, "document type"),
        (feed("<entry>"), {}, "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_what_cannot_be_read_right_is_refused_with_its_cause(file, options, cause):
    with pytest.raises(Invalid, match=cause):
        read(file, **options)
