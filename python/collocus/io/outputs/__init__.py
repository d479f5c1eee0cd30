"""Reading what a simulator wrote. A result is read exactly, or refused with its line quoted."""

from collocus.io.outputs.places import Place
from collocus.io.outputs.read import Reading, read_outputs, read_run
from collocus.io.outputs.reductions import is_axis_name, is_rising

__all__ = ["Place", "Reading", "is_axis_name", "is_rising", "read_outputs", "read_run"]
