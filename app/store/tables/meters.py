from sqlalchemy import ARRAY, Boolean, Column, Double, ForeignKey, Identity, Index, Integer, Interval, Table, Text

from app.store.schema import Json, Time, metadata

meters = Table(
    "meters",
    metadata,
    # Four bytes in each of billions of readings, where the id would take dozens.
    Column("key", Integer, Identity(), primary_key=True),
    Column("id", Text(collation="C"), nullable=False, unique=True),
    Column("site", ForeignKey("sites.id"), nullable=False, index=True),
    Column("kind", Text, nullable=False),
    Column("unit", Text, nullable=False),
    Column("interval", Interval, nullable=False),
    Column("stamp", Text, nullable=False),
    Column("factor", Double, nullable=False),
    Column("name", Text),
    Column("location", Text),
    Column("parent", ForeignKey("meters.id", ondelete="SET NULL"), index=True),
    Column("retired", Boolean, nullable=False),
    Column("tariff", Json),
    Column("sensitivity", Text),
    Column("forecast", Json),
    Column("operations", Json),
    Column("from_file", Boolean, nullable=False),
    # Null where nobody has said. It is then inferred on reading, so that it follows a new name or unit.
    Column("measures", Text),
    Column("stamp_is_set", Boolean, nullable=False, server_default="false"),
    Column("factor_periods", Json),
    # Those of name, location and measures that the meter's entry in the file leaves out, and a person may fill in.
    Column("left_open", ARRAY(Text)),
    # The prices that it had, if its own tariff was removed.
    Column("removed_prices", Json),
)

# What changes with every reading, apart from what hardly ever does. Storing readings locks the meter's row here.
meter_states = Table(
    "meter_states",
    metadata,
    Column("meter", ForeignKey("meters.key", ondelete="CASCADE"), primary_key=True),
    Column("source", Text),
    Column("keeps_samples", Boolean, nullable=False, server_default="false"),
    Column("first_reading_at", Time),
    Column("last_reading_at", Time),
    Column("last_value", Double),
    Column("last_arrival_at", Time),
    Column("waiting_for", Text, server_default="Waiting for its first readings."),
    Column("next_run_at", Time),
    Column("flagged", Boolean, nullable=False, server_default="false"),
    # The newest stamp that any import has covered. Values that are newer still need not be looked for among imports.
    Column("imported_until", Time),
    Column("only_history", Boolean, nullable=False, server_default="false"),
)
Index("meter_states_flagged_idx", meter_states.c.meter, postgresql_where=meter_states.c.flagged)
