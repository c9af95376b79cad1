from sqlalchemy import Boolean, Column, Double, Integer, Table, Text

from app.store.schema import Json, metadata

sites = Table(
    "sites",
    metadata,
    Column("id", Text(collation="C"), primary_key=True),
    Column("timezone", Text, nullable=False),
    Column("name", Text),
    Column("country", Text),
    Column("tariff", Json),
    Column("sensitivity", Text, nullable=False),
    Column("from_file", Boolean, nullable=False),
    Column("tariffs", Json),
    Column("floor_area", Double),
    Column("floor_area_unit", Text, nullable=False, server_default="m2"),
    Column("pupils", Integer),
    # For each tariff that was removed, the prices that it had.
    Column("removed_prices", Json),
)

currencies = Table(
    "currencies",
    metadata,
    Column("code", Text, primary_key=True),
    # A cost in this currency, times this, is its rank.
    Column("weight", Double, nullable=False),
)
