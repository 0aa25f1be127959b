"""Plan named skills from a camera frame and a picture of the goal."""

from cefito_core.errors import CefitoError
from cefito_core.planning.plan import Candidate, Plan, Status
from cefito_core.planning.planner import Observation, Planner

__all__ = ["Candidate", "CefitoError", "Observation", "Plan", "Planner", "Status"]
