"""networkx graphs."""

from typing import Any

import numpy as np
import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.edge_table import as_weights
from pypyip_jax.network.names import as_index
from pypyip_jax.network.network import ReadOptions, Rows


def read_networkx(graph: Any, options: ReadOptions) -> Rows:
    """The vertices keep the graph's order; `weight` and `layer` name attributes of its edges."""
    edges = list(graph.edges(data=True))
    if options.directed and not graph.is_directed():
        edges += [(target, source, data) for source, target, data in edges if source != target]
    number = {name: place for place, name in enumerate(graph)}

    def where(row: int) -> str:
        return f"The edge from {edges[row][0]!r} to {edges[row][1]!r}"

    def attribute(name: str) -> pd.Series:
        values = pd.Series([data.get(name) for *_, data in edges], dtype=object)
        if values.isna().any():
            raise InputError(f"{where(values.isna().argmax())} has no attribute {name!r}. Give every edge one.")
        return values.infer_objects()

    weight = "weight" if options.weight is True else options.weight
    unused = not weight and any("weight" in data for *_, data in edges)
    return Rows(
        names=as_index(graph),
        sources=np.array([number[edge[0]] for edge in edges], np.int32),
        targets=np.array([number[edge[1]] for edge in edges], np.int32),
        weights=as_weights(attribute(weight), where) if weight else None,
        layers=None if options.layer is None else attribute(options.layer).to_numpy(),
        directed=graph.is_directed(),
        notes=("The edges' weights are not used. Give `weight='weight'` (--weight weight) to use them.",) * unused,
    )
