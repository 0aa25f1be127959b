"""Plan named skills from a camera frame and a picture of the goal."""

from cefito_core.errors import CefitoError
from cefito_core.planning.plan import Candidate, Plan, Status
from cefito_core.planning.planner import Observation, Planner
from cefito_core.planning.request import Request
from cefito_core.planning.tracker import Tracker

__all__ = ["Candidate", "CefitoError", "Observation", "Plan", "Planner", "Request", "Status", "Tracker"]
