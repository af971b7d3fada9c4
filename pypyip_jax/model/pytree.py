"""A base class for objects that pass through `jit` and `vmap`, and that a subclass can refine."""

from typing import Any, Self

import jax


class Pytree:
    """An object whose attributes are its children as a JAX pytree. Every subclass is registered."""

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node(cls, cls._flatten, cls._unflatten)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"

    def replace(self, **changes: Any) -> Self:
        """A copy with these attributes changed."""
        attributes = vars(self) | changes
        return self._unflatten(attributes, attributes.values())

    def _flatten(self) -> tuple[list, tuple[str, ...]]:
        names = tuple(sorted(vars(self)))
        return [vars(self)[name] for name in names], names

    @classmethod
    def _unflatten(cls, names: Any, values: Any) -> Self:
        made = object.__new__(cls)
        vars(made).update(zip(names, values, strict=True))
        return made
