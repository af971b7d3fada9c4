"""Parquet files."""

import pandas as pd
import pyarrow as pa

from pypyip_jax.network.network import ReadOptions, Rows
from pypyip_jax.network.readers.limits import check_expansion
from pypyip_jax.network.readers.tables.frames import read_frame
from pypyip_jax.network.readers.unpack import Content, parsing


def read_parquet(content: Content, options: ReadOptions) -> Rows:
    """The links of a Parquet file, which is read as a DataFrame is."""
    return read_frame(parquet_table(content), options)


def parquet_table(content: Content) -> pd.DataFrame:
    """The table in a Parquet file, unless it would expand past the limit."""
    from pyarrow import parquet

    with parsing("Parquet"):
        facts = parquet.read_metadata(pa.BufferReader(content.data))
        groups = map(facts.row_group, range(facts.num_row_groups))
        chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
        size = sum(max(chunk.total_uncompressed_size, 4 * chunk.num_values) for chunk in chunks)
        check_expansion(size, content.stored_bytes)
        # As dictionaries, so that a name takes its room once and not in every row.
        return parquet.ParquetFile(pa.BufferReader(content.data), read_dictionary=facts.schema.names).read().to_pandas()
