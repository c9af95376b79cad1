"""Small tables of three readings, written in any way."""

THREE = ("2024-01-17 08:00", [1.5, 2, 3])
NEW_YORK, BERLIN, LONDON = "America/New_York", "Europe/Berlin", "Europe/London"


def table(header, row, times=(8, 9, 10), values=(1.5, 2, 3)):
    """`row` has {h} for the hour, {n} for the next and {v} for the value."""
    rows = [row.format(h=hour, n=hour + 1, v=value) for hour, value in zip(times, values, strict=True)]
    return "\n".join([header, *rows] if header else rows) + "\n"


LONG = "time,point,value,unit\n" + "".join(
    f"2024-01-17 {hour}:00,{name},{value},{unit}\n"
    for hour, main in zip((8, 9, 10), (1.5, 2, 3), strict=True)
    for name, value, unit in (("Main", main, "kWh"), ("Main", 7, "kvarh"), ("Gym", hour, "kWh"), ("Fan", "on", ""))
)


def feed(*entries):
    return '\n<?xml version="1.0"?><feed xmlns:e="http://naesb.org/espi">' + "\n".join(entries) + "</feed>"
