"""Give the reports of imports a field for times that ended their intervals, which only a note had said"""

from alembic import op

revision = "0036"
down_revision = "0035"

NOTE = "Each time is the end of its interval."


def upgrade() -> None:
    op.execute(f"""
        UPDATE imports SET report = jsonb_set(report, '{{series}}', (
            SELECT jsonb_agg(
                CASE WHEN one -> 'notes' ? '{NOTE}' THEN one || '{{"stamp": "end"}}' ELSE one END ORDER BY place
            )
            FROM jsonb_array_elements(report -> 'series') WITH ORDINALITY AS series (one, place)
        ))
        WHERE report -> 'series' @> '[{{"notes": ["{NOTE}"]}}]'
    """)
