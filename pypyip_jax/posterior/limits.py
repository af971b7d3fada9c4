"""The size limit of a summary."""

from pypyip_jax.errors import InputError

MOST_CELLS = 250_000_000


def check_table(rows: int, columns: int, remedy: str) -> None:
    """Refuse a full table that would not fit in memory."""
    if int(rows) * int(columns) > MOST_CELLS:
        raise InputError(f"A table of {rows:,} × {columns:,} is over the limit of {MOST_CELLS:,} cells. {remedy}.")
