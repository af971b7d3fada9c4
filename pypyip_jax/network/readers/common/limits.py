"""Limits of size, checked before any memory is spent on what a file only claims."""

from pypyip_jax.errors import InputError

MOST_VERTICES = 2**31 - 1
MOST_COLUMNS = 100_000
# A file may declare this many more vertices than it has bytes.
SPARE_VERTICES = 1_000_000
# Any file may expand to this many bytes, and beyond that to a multiple of its size. Edge lists compress 3- to 20-fold.
FREE_EXPANSION = 64 * 2**20
MOST_EXPANSION = 100


def check_vertices(vertices: int, file_bytes: int = MOST_VERTICES) -> None:
    """Refuse more vertices than can be numbered, or than a file of this size could be about."""
    if vertices > (most := min(file_bytes + SPARE_VERTICES, MOST_VERTICES)):
        raise InputError(
            f"It declares {vertices:,} vertices, and the limit for an input of its size is {most:,}. "
            "Correct the count, or give the links as an edge list."
        )


def check_expansion(
    expanded_bytes: int, file_bytes: int, remedy: str = "If it is sound, save its content as an uncompressed CSV file."
) -> None:
    """Refuse a small file that stands for an enormous one."""
    if expanded_bytes > max(FREE_EXPANSION, MOST_EXPANSION * file_bytes):
        raise InputError(
            f"It expands to more than {FREE_EXPANSION // 2**20} MiB and more than {MOST_EXPANSION} times its size, "
            f"which is the limit. {remedy}"
        )
