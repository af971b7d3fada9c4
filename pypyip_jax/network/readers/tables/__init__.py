"""Readers of tables and matrices.

`delimited` (text, and through it `workbooks`) and `frames` (DataFrames, arrays and Parquet, and through it
`array_files`) decide a table's layout. They pass it to `edge_list`, `adjacency_list` or `named_matrix`.
"""
