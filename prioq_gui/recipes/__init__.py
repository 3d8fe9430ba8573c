"""How each kind of work is recognised, planned, run and checked.

A package adds a recipe by naming a `Recipe` subclass in the entry point group `prioq.recipes`.
"""

from prioq_gui.api.routes import Option
from prioq_gui.jobs.records import Source, Stop
from prioq_gui.recipes.base import Recipe
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.running.task import RunningTask

__all__ = ["Cargo", "Option", "Planner", "Recipe", "RunningTask", "Source", "Stop"]
