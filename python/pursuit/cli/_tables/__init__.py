"""Readers of tables: delimited text, workbooks and Parquet."""
