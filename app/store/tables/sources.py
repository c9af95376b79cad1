from sqlalchemy import ARRAY, BigInteger, Boolean, Column, Integer, Table, Text

from app.store.schema import Json, Time, metadata

# How far each source has been read.
source_states = Table(
    "source_states",
    metadata,
    Column("name", Text, primary_key=True),
    Column("fingerprint", Text, nullable=False),
    Column("cursor", Time),
    Column("rows", BigInteger, nullable=False),
    Column("changed", BigInteger, nullable=False),
    Column("unknown_series", ARRAY(Text), nullable=False),
    Column("rejected", Json, nullable=False),
    Column("examples", ARRAY(Text), nullable=False),
    Column("rejected_at", Time),
    # Those in which stored rows were read. There are several only until a corrected zone has been pulled in full.
    Column("timezones", ARRAY(Text), nullable=False, server_default="{}"),
    Column("left_behind", BigInteger, nullable=False, server_default="0"),  # what a correction could not read again
    Column("last_rows", Json, nullable=False, server_default="{}"),  # the microsecond of each series' newest row
    Column("caught_up_at", Time),  # when a deeper pull was last tried
    Column("catch_up_error", Text),
    Column("behind_from", Time),  # where the next deeper pull must start
    Column("inherited", Boolean, nullable=False, server_default="false"),  # from 0.1.0, and not yet adopted
    # At an MQTT broker, and the database to which it belongs.
    Column("client_id", Text),
    Column("client_id_in", Text),
)

# How each source's pulls have fared.
source_health = Table(
    "source_health",
    metadata,
    Column("name", Text, primary_key=True),
    Column("started_at", Time),
    Column("succeeded_at", Time),
    Column("failed_at", Time),
    Column("error", Text),
    Column("failures", Integer, nullable=False, server_default="0"),  # in a row
)
