"""A file of labels: a vertex and its label in the first two columns, as in `communities.csv`."""

from pathlib import Path

import pandas as pd

from pypyip_jax.errors import InputError
from pypyip_jax.network.delimited import split_text
from pypyip_jax.network.network import ReadOptions
from pypyip_jax.network.unpack import as_utf8, unpack
from pypyip_jax.network.workbooks import WORKBOOK_STARTS, sheet_as_csv


def read_labels(path: Path) -> pd.Series:
    """Text by vertex name. The first row may be a header, which only the network's names can tell."""
    try:
        content = unpack(path)
        is_workbook = content.data.startswith(WORKBOOK_STARTS)
        data = sheet_as_csv(content, None)[1] if is_workbook else as_utf8(content.data, None)[0]
        cells = split_text(data, ReadOptions())[0].text()
    except (InputError, OSError) as error:
        raise InputError(f"The labels in {path} cannot be read. {getattr(error, 'strerror', None) or error}") from None
    if cells.shape[1] < 2:
        raise InputError(f"{path} has one column, but needs a vertex and its label on each row.")
    return pd.Series(cells[:, 1], cells[:, 0], object)
