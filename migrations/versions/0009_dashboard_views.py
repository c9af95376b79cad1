"""Read-only views for Grafana and other SQL clients. Their columns are documented, so they may only gain more."""

from alembic import op

revision = "0009"
down_revision = "0008"

# A forecast's quantiles are at 0.5, 2.5, 10, 25, 50, 75, 90, 97.5 and 99.5%.
VIEWS = {
    "dashboard_readings": """
        SELECT meters.id AS meter, readings.time, readings.value, band.expected, band.lower, band.upper,
            CASE WHEN NOT readings.estimated THEN readings.value NOT BETWEEN band.lower AND band.upper END AS flagged,
            readings.estimated
        FROM meters JOIN sites ON sites.id = meters.site JOIN readings ON readings.meter = meters.key
        LEFT JOIN LATERAL (
            SELECT quantiles[slot][5] AS expected, lower[slot], upper[slot]
            FROM (
                SELECT quantiles, lower, upper, array_position(times, readings.time) AS slot FROM forecasts
                WHERE meter = meters.key AND day = (readings.time AT TIME ZONE sites.timezone)::date AND of_record
                ORDER BY run DESC LIMIT 1
            ) AS record
        ) AS band ON true
    """,
    "dashboard_forecasts": """
        SELECT meters.id AS meter, point.time, quantiles[slot][5] AS expected, point.lower, point.upper,
            quantiles[slot][3] AS p10, quantiles[slot][7] AS p90, newest.issued_at
        FROM meters
        JOIN LATERAL (
            SELECT id, issued_at FROM runs WHERE meter = meters.key AND issued_at <= now()
            ORDER BY day DESC, id DESC LIMIT 1
        ) AS newest ON true
        JOIN forecasts ON forecasts.run = newest.id,
        unnest(times, forecasts.lower, forecasts.upper) WITH ORDINALITY AS point (time, lower, upper, slot)
    """,
    "dashboard_meters": """
        SELECT meters.id AS meter, meters.site, coalesce(meters.name, meters.id) AS name, meters.location, meters.unit,
            state.last_reading_at AS time, state.last_value AS value, latest.expected, latest.lower, latest.upper,
            latest.flagged, open.incidents AS open_incidents
        FROM meters JOIN meter_states AS state ON state.meter = meters.key
        LEFT JOIN LATERAL (
            SELECT * FROM dashboard_readings WHERE meter = meters.id AND time = state.last_reading_at LIMIT 1
        ) AS latest ON true,
        LATERAL (
            SELECT count(*)::int AS incidents FROM incidents
            WHERE meter = meters.key AND ended_at IS NULL AND verdict IS NULL
        ) AS open
        WHERE NOT meters.retired
    """,
    "dashboard_incidents": """
        SELECT incidents.id, meters.id AS meter, incidents.sites[1] AS site, incidents.kind,
            CASE WHEN verdict IS NOT NULL THEN 'resolved' WHEN ended_at IS NOT NULL THEN 'ended'
                ELSE 'open' END AS status,
            priority, sentence, start, "end", opened_at, excess, incidents.unit, cost, weekly_cost, currency,
            acknowledged_at, verdict, part_of
        FROM incidents LEFT JOIN meters ON meters.key = incidents.meter
        WHERE NOT withdrawn
    """,
}


def upgrade() -> None:
    for name, query in VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {query}")
