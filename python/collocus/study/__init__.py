"""Studies: making a rule's runs, surviving failures, and reporting."""

from collocus.study.program import Program
from collocus.study.study import Status, Study, propagate

__all__ = ["Program", "Status", "Study", "propagate"]
