"""The one table reader. Each step is a module; docs/architecture.md lists them in order."""

from collocus.io.tables.inputs import Choices, Inputs, select_inputs
from collocus.io.tables.read import WORKBOOKS, read_table
from collocus.io.tables.roles import is_counter
from collocus.io.tables.table import Column, Layout, Table

__all__ = [
    "WORKBOOKS",
    "Choices",
    "Column",
    "Inputs",
    "Layout",
    "Table",
    "is_counter",
    "read_table",
    "select_inputs",
]
