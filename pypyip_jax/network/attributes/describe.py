"""Give a network the attributes that a user asks for, and no others."""

import dataclasses
import os
from typing import Any

import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.attributes.kinds import is_categorical, typed
from pypyip_jax.network.attributes.table import GivenAttributes, read_attributes
from pypyip_jax.network.labels.label_table import LabelTable
from pypyip_jax.network.lookup import Lookup
from pypyip_jax.network.network import Network
from pypyip_jax.network.readers.common.links import OwnAttributes, ReadOptions

ATTRIBUTES_LISTED = 12
_TABLES = str | os.PathLike | pd.DataFrame


def described(network: Network, attributes: Any, own: OwnAttributes | None, decimal: Any = None) -> Network:
    """The network with these `attributes`, as `read_network` takes them. `own` are those that came with its links."""
    if attributes is None or (attributes is True and own is None and len(network.attributes.columns)):
        return network
    if attributes is False:
        return dataclasses.replace(network, attributes=pd.DataFrame(), attribute_notes=())
    if isinstance(attributes, pd.Series):
        attributes = attributes.to_frame("attribute" if attributes.name is None else attributes.name)
    if isinstance(attributes, _TABLES | LabelTable):
        table = attributes if isinstance(attributes, LabelTable) else LabelTable(attributes)
        given = read_attributes(table, Lookup(network))
    elif attributes is True or (isinstance(attributes, list | tuple) and set(map(type, attributes)) == {str}):
        given = _own(network, own, None if attributes is True else list(attributes))
    else:
        raise InputError(
            "`attributes` takes a file, or a DataFrame or Series by vertex name. For a graph's own, give True or a "
            f"list of their names. A {type(attributes).__name__} like this is none of those."
        )
    spelling = ReadOptions(separator=given.separator, decimal=decimal) if given.is_text else None
    columns, doubts = {}, []
    for title, values in given.values.items():
        columns[title], doubt = typed(title, values, spelling)
        doubts += [doubt] * bool(doubt)
    table = pd.DataFrame({title: column.array for title, column in columns.items()}, network.names)
    return dataclasses.replace(network, attributes=table, attribute_notes=(_listing(table), *given.notes, *doubts))


def _own(network: Network, own: OwnAttributes | None, wanted: list[str] | None) -> GivenAttributes:
    """A graph's own attributes, or those of them that are `wanted`."""
    table = network.attributes if own is None else own.table().reindex(network.names)
    if table.columns.empty:
        raise InputError(
            "The vertices of this network have no attributes of their own. Give `attributes` (--attributes) a file "
            "or a DataFrame, with a vertex on each row."
        )
    for title in wanted or ():
        if title not in table:
            raise InputError(f"The vertices have no attribute {title!r}. They have: {', '.join(table.columns[:40])}.")
    values = {title: table[title].infer_objects() for title in wanted or table}
    several = [title for title, column in values.items() if not column.map(pd.api.types.is_hashable).all()]
    if several and (wanted or len(several) == len(values)):
        raise InputError(f"A vertex has several values of the attribute {several[0]!r}. Give each vertex one.")
    notes = [f"Attributes left out, since a vertex has several values: {', '.join(map(repr, several))}."]
    single = {title: column for title, column in values.items() if title not in several}
    return GivenAttributes(single, notes * bool(several), own is not None and own.is_text)


def _listing(table: pd.DataFrame) -> str:
    """A note that says how each attribute was read."""

    def entry(title: str) -> str:
        values = table[title]
        kind = f"categories: {len(values.cat.categories):,}" if is_categorical(values) else "numbers"
        return f"{title!r} ({kind}" + f"; blank: {values.isna().sum():,}" * values.hasnans + ")"

    more = len(table.columns) - ATTRIBUTES_LISTED
    return (
        f"Attributes: {', '.join(map(entry, table.columns[:ATTRIBUTES_LISTED]))}"
        + f" and {more:,} more" * (more > 0)
        + "."
    )
