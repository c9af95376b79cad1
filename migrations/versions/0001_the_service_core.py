"""Sites, meters, signals, readings, forecasts, sources, tokens and the job queue."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "heartbeats",
        sa.Column("backend", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("lanes", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("seen_at", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("backend", name=op.f("heartbeats_pkey")),
    )
    op.create_table(
        "jobs",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("lane", sa.Text(), nullable=False),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("since", sa.DateTime(timezone=True), nullable=True),
        sa.Column("retry_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("taken_since", sa.DateTime(timezone=True), nullable=True),
        sa.Column("attempts", sa.Integer(), server_default="0", nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("succeeded_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=True),
        sa.Column("failed_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("name", "key", name=op.f("jobs_pkey")),
    )
    op.create_index("jobs_ready_idx", "jobs", ["lane", sa.literal_column("coalesce(retry_at, due_at)")], unique=False)
    op.create_table(
        "readings",
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("estimated", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("meter", "time", name=op.f("readings_pkey")),
    )
    op.create_table(
        "samples",
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.Column("estimated", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("meter", "time", name=op.f("samples_pkey")),
    )
    op.create_table(
        "signal_values",
        sa.Column("signal", sa.Integer(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
        sa.Column("value", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("signal", "time", name=op.f("signal_values_pkey")),
    )
    op.create_table(
        "sites",
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("country", sa.Text(), nullable=True),
        sa.Column("tariff", postgresql.JSONB(), nullable=True),
        sa.Column("sensitivity", sa.Text(), nullable=False),
        sa.Column("from_file", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("sites_pkey")),
    )
    op.create_table(
        "source_states",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("cursor", sa.DateTime(timezone=True), nullable=True),
        sa.Column("rows", sa.BigInteger(), nullable=False),
        sa.Column("changed", sa.BigInteger(), nullable=False),
        sa.Column("unknown_series", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("rejected", postgresql.JSONB(), nullable=False),
        sa.Column("examples", sa.ARRAY(sa.Text()), nullable=False),
        sa.Column("rejected_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("name", name=op.f("source_states_pkey")),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.Column("from_environment", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_used_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("tokens_pkey")),
        sa.UniqueConstraint("digest", name=op.f("tokens_digest_key")),
    )
    op.create_index(
        "tokens_live_name_idx", "tokens", ["name"], unique=True, postgresql_where=sa.text("revoked_at IS NULL")
    )
    op.create_table(
        "meters",
        sa.Column("key", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("site", sa.Text(collation="C"), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("unit", sa.Text(), nullable=False),
        sa.Column("interval", sa.Interval(), nullable=False),
        sa.Column("stamp", sa.Text(), nullable=False),
        sa.Column("factor", sa.Double(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("location", sa.Text(), nullable=True),
        sa.Column("parent", sa.Text(collation="C"), nullable=True),
        sa.Column("retired", sa.Boolean(), nullable=False),
        sa.Column("tariff", postgresql.JSONB(), nullable=True),
        sa.Column("sensitivity", sa.Text(), nullable=True),
        sa.Column("forecast", postgresql.JSONB(), nullable=True),
        sa.Column("operations", postgresql.JSONB(), nullable=True),
        sa.Column("from_file", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["parent"], ["meters.id"], name=op.f("meters_parent_fkey"), ondelete="SET NULL"),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name=op.f("meters_site_fkey")),
        sa.PrimaryKeyConstraint("key", name=op.f("meters_pkey")),
        sa.UniqueConstraint("id", name=op.f("meters_id_key")),
    )
    op.create_index(op.f("meters_parent_idx"), "meters", ["parent"], unique=False)
    op.create_index(op.f("meters_site_idx"), "meters", ["site"], unique=False)
    op.create_table(
        "signals",
        sa.Column("key", sa.Integer(), sa.Identity(always=False), nullable=False),
        sa.Column("id", sa.Text(collation="C"), nullable=False),
        sa.Column("site", sa.Text(collation="C"), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=True),
        sa.Column("unit", sa.Text(), nullable=True),
        sa.Column("from_file", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["site"], ["sites.id"], name=op.f("signals_site_fkey")),
        sa.PrimaryKeyConstraint("key", name=op.f("signals_pkey")),
        sa.UniqueConstraint("id", name=op.f("signals_id_key")),
    )
    op.create_index(op.f("signals_site_idx"), "signals", ["site"], unique=False)
    op.create_table(
        "meter_states",
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("source", sa.Text(), nullable=True),
        sa.Column("keeps_samples", sa.Boolean(), server_default="false", nullable=False),
        sa.Column("first_reading_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_reading_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("last_value", sa.Double(), nullable=True),
        sa.Column("last_arrival_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("waiting_for", sa.Text(), server_default="Waiting for its first readings.", nullable=True),
        sa.Column("next_run_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("flagged", sa.Boolean(), server_default="false", nullable=False),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("meter_states_meter_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("meter", name=op.f("meter_states_pkey")),
    )
    op.create_index("meter_states_flagged_idx", "meter_states", ["meter"], unique=False, postgresql_where="flagged")
    op.create_table(
        "reissues",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("last_day", sa.Date(), nullable=False),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("reissues_meter_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("reissues_pkey")),
    )
    op.create_index(op.f("reissues_meter_idx"), "reissues", ["meter"], unique=False)
    op.create_table(
        "runs",
        sa.Column("id", sa.BigInteger(), sa.Identity(always=False), nullable=False),
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("issued_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("origin", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("settings", postgresql.JSONB(), nullable=False),
        sa.Column("versions", postgresql.JSONB(), nullable=False),
        sa.Column("details", postgresql.JSONB(), nullable=False),
        sa.Column("input_count", sa.Integer(), nullable=False),
        sa.Column("input_mean", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["meter"], ["meters.key"], name=op.f("runs_meter_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("runs_pkey")),
    )
    op.create_index(op.f("runs_meter_day_id_idx"), "runs", ["meter", "day", "id"], unique=False)
    op.create_table(
        "forecasts",
        sa.Column("run", sa.BigInteger(), nullable=False),
        sa.Column("lead", sa.SmallInteger(), nullable=False),
        sa.Column("meter", sa.Integer(), nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("of_record", sa.Boolean(), nullable=False),
        sa.Column("times", sa.ARRAY(sa.DateTime(timezone=True)), nullable=False),
        sa.Column("lower", sa.ARRAY(sa.REAL()), nullable=False),
        sa.Column("upper", sa.ARRAY(sa.REAL()), nullable=False),
        sa.Column("quantiles", sa.ARRAY(sa.REAL()), nullable=False),
        sa.Column("raw", sa.ARRAY(sa.REAL()), nullable=False),
        sa.ForeignKeyConstraint(["run"], ["runs.id"], name=op.f("forecasts_run_fkey"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("run", "lead", name=op.f("forecasts_pkey")),
    )
    op.create_index(op.f("forecasts_meter_day_run_idx"), "forecasts", ["meter", "day", "run"], unique=False)
    op.create_index(
        "forecasts_other_day_idx", "forecasts", ["day"], unique=False, postgresql_where=sa.text("NOT of_record")
    )
