"""NEM12, Green Button and workbooks with several sheets. All values are invented."""

import io
import zipfile
from datetime import datetime

import pandas as pd
import pytest

from app.core.errors import Invalid
from app.ingest.exports.reader import read_export
from tests.ingest.exports.asking import AT_EIGHT, USE, rows
from tests.ingest.exports.reading import read, run, workbook


class TestFormats:
    @pytest.mark.parametrize("ending", ["", ",", ",,,,20240118040000,"])
    def test_nem12_may_lack_its_quality_flags_if_the_day_has_the_right_length(self, ending):
        def day(count):
            return f"200,4100000001,E1,1,E1,N1,7,kWh,30,\n300,20240117{',1.5' * count}{ending}\n900\n"

        assert run(day(48), meter="energy kWh 30min start") == ("2024-01-16 14:00", [1.5] * 48)
        for count in (24, 47, 96):
            with pytest.raises(Invalid, match="no whole NEM12 record"):
                read(day(count), meter="energy kWh 30min start")

    def test_nem12_has_channels_and_a_quality_for_parts_of_a_day(self):
        day = ",".join(str(n + 0.5) for n in range(48))
        text = (
            f"100,NEM12,202401200410,A,B\n200,4100000001,B1E1,1,B1,N1,7,kWh,30,\n300,20240117,{'9,' * 48}A,,,,\n"
            f"200,4100000001,B1E1,2,E1,N2,7,WH,30,\n300,20240117,{day},V,,,,\n400,1,2,A,,\n400,3,3,F14,,\n400,4,4,N,,\n"
            "400,5,48,A,,\n500,O,S1,20240118,\n900\n"
        )
        found = read(text, "Australia/Sydney", "energy Wh 30min start")
        assert found.index[0] == pd.Timestamp("2024-01-16 14:00Z")
        assert (list(found["value"][:4]), list(found["estimated"][:4])) == ([0.5, 1.5, 2.5, 4.5], [0, 0, 1, 0])
        assert run(text, meter="energy kWh 30min start", column="B1")[1] == [9] * 48
        with pytest.raises(ValueError, match="line 3"):
            read(text.replace("kWh,30", "kWh,15"))

    def test_an_open_document_spreadsheet(self):
        cells = rows(
            '<t:table-row><t:table-cell o:value-type="date" o:date-value="{t}:00"/>'
            '<t:table-cell o:value-type="float" o:value="{0}"/></t:table-row>',
            USE,
        )
        cells = (
            cells.replace("-17 ", "-17T")
            .replace("<t:", "<table:")
            .replace("</t:", "</table:")
            .replace(" o:", " office:")
        )
        with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
            book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
            table = f'<table:table table:name="Use">{cells.replace(chr(10), "")}</table:table>'
            book.writestr("content.xml", f"<office:document-content>{table}</office:document-content>")
        assert run(file.getvalue()) == AT_EIGHT

    def test_a_sheet_without_a_table_is_named(self):
        book = workbook(Notes=[["Ask Facilities"]], Data=[["t", "kWh"], [datetime(2024, 1, 17, 8), 1]])
        assert "Left out the sheet 'Notes': no table." in read_export(book, "UTC").understood

    @pytest.mark.parametrize(("code", "litres"), [(120, 28.316846592), (156, 1), (166, 1000)])
    def test_green_button_qualities_and_volumes(self, code, litres):
        qualities = ["", "0", "10", "8 17", "17"]
        readings = "".join(
            f"<IntervalReading><timePeriod><duration>3600</duration><start>{1705478400 + 3600 * n}</start></timePeriod>"
            + "".join(f"<ReadingQuality><quality>{one}</quality></ReadingQuality>" for one in quality.split())
            + "<value>1</value></IntervalReading>"
            for n, quality in enumerate(qualities)
        )
        kind = f"<ReadingType><defaultQuality>9</defaultQuality><uom>{code}</uom></ReadingType>"
        found = read(f"<feed><entry>{kind}</entry><entry>{readings}</entry></feed>", meter="energy L 1h start")
        assert list(found["estimated"]) == [True, False, True, True, False]
        assert list(found["value"]) == pytest.approx([litres] * 5)
