"""One colour for each community, the same in every plot, page and exported graph."""

import numpy as np

INK, MUTED, PALE = "#1c2430", "#66707c", "#dddddd"
# Paul Tol's "muted" scheme, which colour-blind readers can tell apart; then the same lighter, and darker.
_MUTED_SCHEME = bytes.fromhex("332288 CC6677 44AA99 DDCC77 882255 88CCEE 117733 AA4499 999933")
_HUES = np.reshape([*_MUTED_SCHEME], (-1, 3))
_PALETTE = np.array([f"#{bytes(map(int, rgb)).hex()}" for rgb in [*_HUES, *(0.55 * _HUES + 115), *(0.65 * _HUES)]])


def colours_of(communities: np.ndarray) -> np.ndarray:
    """The hex colour of each label. Colours repeat after 27 communities, and a negative label is pale grey.

    Examples:
        >>> colours_of(np.array([0, 27, -1])).tolist()
        ['#332288', '#332288', '#dddddd']
    """
    return np.where(communities < 0, PALE, _PALETTE[communities % len(_PALETTE)])
