from sqlalchemy import BigInteger, Column, Double, ForeignKey, Identity, Index, Integer, LargeBinary, Table, Text

from app.store.schema import Json, Time, metadata

imports = Table(
    "imports",
    metadata,
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("site", ForeignKey("sites.id", ondelete="CASCADE"), nullable=False),
    Column("filename", Text),
    Column("by", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("progress", Double, nullable=False),
    Column("started_at", Time, nullable=False),
    Column("updated_at", Time, nullable=False),
    Column("error", Text),
    Column("report", Json),
    # For a file that a source found: what it was like then, and what the site's meters and signals were like.
    Column("source", Text),
    Column("version", Text),
    Column("definitions", Text),
    Column("options", Json),  # with which its values stand
    Index(None, "source", "filename", "id"),
)

# What an import did to a stretch of one meter or signal. `changes` is dropped when it can no longer be undone.
import_pieces = Table(
    "import_pieces",
    metadata,
    # Given while the series is locked, so it orders imports by when they took effect.
    Column("id", BigInteger, Identity(), primary_key=True),
    Column("import_id", ForeignKey("imports.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("meter", Integer, ForeignKey("meters.key", ondelete="CASCADE"), index=True),
    Column("signal", Integer, ForeignKey("signals.key", ondelete="CASCADE"), index=True),
    Column("first", Time, nullable=False),
    Column("last", Time, nullable=False),
    Column("changes", LargeBinary),
)

# The outermost rows of a file that was brought onto a meter's intervals, and the stamps between which it gave values.
import_edges = Table(
    "import_edges",
    metadata,
    Column("import_id", ForeignKey("imports.id", ondelete="CASCADE"), primary_key=True),
    Column("meter", Integer, ForeignKey("meters.key", ondelete="CASCADE"), primary_key=True, index=True),
    Column("first", Time, nullable=False),
    Column("last", Time, nullable=False),
    Column("edges", Json, nullable=False),
)

# The times within a piece that a push or a source has sent since.
resent_times = Table(
    "resent_times",
    metadata,
    Column("piece", ForeignKey("import_pieces.id", ondelete="CASCADE"), primary_key=True),
    Column("times", LargeBinary, nullable=False),
)
