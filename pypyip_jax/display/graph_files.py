"""Write GraphML and GEXF a line at a time: networkx holds the whole XML tree, gigabytes for millions of links."""

from collections.abc import Iterator
from itertools import count, repeat
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

from pypyip_jax.display.colours import colours_of
from pypyip_jax.display.tables import attributes_beside
from pypyip_jax.display.text import visible
from pypyip_jax.network.attributes.kinds import is_categorical
from pypyip_jax.network.escaping import EXACT_NAME, is_literal
from pypyip_jax.posterior.estimates import Estimates

TYPES = {"community": "long", "confidence": "double", "side": "long", EXACT_NAME: "string"}
RESERVED = "id", "label", "name", "r", "g", "b", "viz"  # which the formats or their readers give a meaning


class Format(NamedTuple):
    """The parts of a graph file, as templates for `str.format`."""

    start: str
    attribute: str
    vertex: str
    value: str
    middle: str
    link: str  # takes its number, source and target, then the weight and the layer as written below
    weight: str
    layer: str
    end: str


GRAPHML = Format(
    start="""<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="label" for="node" attr.name="label" attr.type="string"/>
<key id="r" for="node" attr.name="r" attr.type="int"/>
<key id="g" for="node" attr.name="g" attr.type="int"/>
<key id="b" for="node" attr.name="b" attr.type="int"/>
<key id="weight" for="edge" attr.name="weight" attr.type="double"/>
<key id="layer" for="edge" attr.name="layer" attr.type="string"/>
{attributes}<graph edgedefault="{direction}">
""",
    attribute='<key id="{}" for="node" attr.name="{}" attr.type="{}"/>\n',
    vertex='<node id="{}"><data key="label">{}</data>{}'
    '<data key="r">{}</data><data key="g">{}</data><data key="b">{}</data></node>\n',
    value='<data key="{}">{}</data>',
    middle="",
    link='<edge source="{1}" target="{2}">{3}{4}</edge>\n',
    weight='<data key="weight">{}</data>',
    layer='<data key="layer">{}</data>',
    end="</graph>\n</graphml>\n",
)
GEXF = Format(
    start="""<gexf xmlns="http://www.gexf.net/1.2draft" xmlns:viz="http://www.gexf.net/1.2draft/viz" version="1.2">
<graph mode="static" defaultedgetype="{direction}">
<attributes class="node">
{attributes}</attributes>
<attributes class="edge"><attribute id="layer" title="layer" type="string"/></attributes>
<nodes>
""",
    attribute='<attribute id="{}" title="{}" type="{}"/>\n',
    vertex='<node id="{}" label="{}"><attvalues>{}</attvalues><viz:color r="{}" g="{}" b="{}"/></node>\n',
    value='<attvalue for="{}" value="{}"/>',
    middle="</nodes>\n<edges>\n",
    link='<edge id="{}" source="{}" target="{}"{}>{}</edge>\n',
    weight=' weight="{}"',
    layer='<attvalues><attvalue for="layer" value="{}"/></attvalues>',
    end="</edges>\n</graph>\n</gexf>\n",
)
FORMATS = {".graphml": GRAPHML, ".gexf": GEXF}


def write_graph(fit: Estimates, path: Path, form: Format) -> None:
    """Write the network with its communities and attributes.

    A vertex's id is its name, unless two names read alike; then it is its number.
    """
    names = list(map(_text, fit.network.names.tolist()))
    ids = np.array(names if len(set(names)) == len(names) else range(len(names)), object)
    columns = {"community": fit.labels, "confidence": fit.confidence.round(4)}
    if fit.network.two_mode:
        columns["side"] = np.asarray(fit.network.second_side, int)
    if any(exact_names := list(map(_exact_name, fit.network.names.tolist()))):
        columns[EXACT_NAME] = np.array(exact_names, object)
    declared = [(title, title, TYPES[title]) for title in columns]
    for place, (title, column) in enumerate(attributes_beside(fit, [*TYPES, *RESERVED]).items()):
        kind, columns[f"a{place}"] = _typed(column)
        declared.append((f"a{place}", _text(title), kind))
    values = map("".join, zip(*(_values(form, title, column) for title, column in columns.items()), strict=True))
    colours = (bytes.fromhex(colour[1:]) for colour in colours_of(fit.labels.fillna(-1).to_numpy(int)))
    attributes = "".join(form.attribute.format(*each) for each in declared)
    with path.open("w", encoding="utf-8") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        direction = "directed" if fit.network.directed else "undirected"
        file.write(form.start.format(attributes=attributes, direction=direction))
        file.writelines(
            form.vertex.format(*parts, *rgb) for *parts, rgb in zip(ids, names, values, colours, strict=True)
        )
        file.write(form.middle)
        file.writelines(_links(fit, ids, form))
        file.write(form.end)


def _typed(column: pd.Series) -> tuple[str, pd.Series]:
    """An attribute's type in XML, and its values as they are written."""
    kind = (column.cat.categories if is_categorical(column) else column).dtype.kind
    if kind in "if":
        return ("long" if kind == "i" else "double"), column.astype(object)
    return "string", column.astype(object).map(_text, na_action="ignore")


def _values(form: Format, title: str, column: Any) -> Iterator[str]:
    return ("" if pd.isna(value) else form.value.format(title, value) for value in column.tolist())


def _links(fit: Estimates, ids: np.ndarray, form: Format) -> Iterator[str]:
    numbers = count()
    for name, links in fit.network.layers.items():
        sources, targets = links.tocoo().coords
        weights = map(form.weight.format, links.data) if fit.network.weighted else repeat("")
        layer = "" if name is None else form.layer.format(_text(name))
        yield from map(form.link.format, numbers, ids[sources], ids[targets], weights, repeat(layer))


def _text(name: Any) -> str:
    return escape(visible(name), {'"': "&quot;"})


def _exact_name(name: Any) -> str | None:
    """Python's spelling of a name that its text would not give back, such as 7 or ("user", 7)."""
    return _text(repr(name)) if name != visible(name) and is_literal(name) else None
