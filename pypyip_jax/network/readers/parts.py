"""Choose one of the networks that a file holds."""

from collections.abc import Sequence

from pypyip_jax.errors import InputError


def choose_part(titles: Sequence[str], wanted: str | None, kind: str) -> int:
    """The place of the part that the option `sheet` names, or of the only one. `kind` says what the parts are."""
    listed = ", ".join(titles[:20]) + ", ..." * (len(titles) > 20)
    if wanted is None:
        if len(titles) > 1:
            raise InputError(f"It holds {len(titles)} {kind}: {listed}. Choose one with `sheet` (--sheet).")
        return 0
    for spelling in str, str.casefold:
        places = [place for place, title in enumerate(titles) if spelling(title) == spelling(str(wanted))]
        if len(places) == 1:
            return places[0]
    raise InputError(f"None of its {kind} is named {wanted!r}. Name one of these as `sheet` (--sheet): {listed}.")
