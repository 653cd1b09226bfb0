"""Tokens as text, JSON, Arrow and Parquet, written without a Python object for each word."""
