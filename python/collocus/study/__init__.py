"""Studies: making a rule's runs, surviving failures, and reporting."""

from collocus.study.program import Program
from collocus.study.propagate import propagate
from collocus.study.steering import Round
from collocus.study.study import Status, Study

__all__ = ["Program", "Round", "Status", "Study", "propagate"]
