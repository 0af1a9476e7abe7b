"""The reader of raw tables, and the encoders that follow it in the portfolio's Pipelines."""

from rising_select.tables._reader import TableReader

__all__ = ["TableReader"]
