"""How each kind of work is recognised, planned, run and checked.

A package adds a recipe by naming a `Recipe` subclass in the entry point group `prioq.recipes`.
"""

from prioq_gui.api.routes import Option
from prioq_gui.common.errors import BadInputError, PrioQError
from prioq_gui.jobs.records import Source, Stop
from prioq_gui.recipes.base import Recipe
from prioq_gui.recipes.frame_recipe import FrameRecipe
from prioq_gui.recipes.planning.planner import Cargo, Planner
from prioq_gui.recipes.programs.find import Tools
from prioq_gui.recipes.programs.program import Program
from prioq_gui.recipes.running.task import RunningTask

__all__ = [
    "BadInputError",
    "Cargo",
    "FrameRecipe",
    "Option",
    "Planner",
    "PrioQError",
    "Program",
    "Recipe",
    "RunningTask",
    "Source",
    "Stop",
    "Tools",
]
