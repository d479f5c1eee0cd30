"""The one table reader. Each step is a module; docs/architecture.md lists them in order."""

from collocus.io.tables.inputs import Choices, Inputs, select_inputs
from collocus.io.tables.read import read_table
from collocus.io.tables.table import Column, Layout, Table

__all__ = ["Choices", "Column", "Inputs", "Layout", "Table", "read_table", "select_inputs"]
