"""Studies: making a rule's runs, surviving failures, and reporting."""

from collocus.study.external.program import Program
from collocus.study.propagation import propagate
from collocus.study.running.trial import Trial
from collocus.study.status import Status
from collocus.study.steering import Round
from collocus.study.study import Study

__all__ = ["Program", "Round", "Status", "Study", "Trial", "propagate"]
