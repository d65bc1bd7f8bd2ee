"""Serving models that generate text, a token at a time."""

from batchlib.tokens.coverage import Reach as Reach
from batchlib.tokens.coverage import beyond as beyond
from batchlib.tokens.coverage import fitted_reach as fitted_reach
from batchlib.tokens.coverage import least_budget as least_budget
from batchlib.tokens.coverage import reach as reach
from batchlib.tokens.coverage import with_reach as with_reach
from batchlib.tokens.fitting import fit_runs, fit_step_cost
from batchlib.tokens.generation import Generation
from batchlib.tokens.hardware import ModelShape, roofline_ms
from batchlib.tokens.policies import TGI, Continuous, Reserving, Static, StepCost, Unchunked
from batchlib.tokens.prefix_cache import Block as Block
from batchlib.tokens.prefix_cache import BlockPool as BlockPool
from batchlib.tokens.routers import Arrival, ReplicaState
from batchlib.tokens.scheduler import Scheduler
from batchlib.tokens.simulator import MAX_REPLICAS as MAX_REPLICAS
from batchlib.tokens.simulator import generate

__all__ = [
    "TGI",
    "Arrival",
    "Continuous",
    "Generation",
    "ModelShape",
    "ReplicaState",
    "Reserving",
    "Scheduler",
    "Static",
    "StepCost",
    "Unchunked",
    "fit_runs",
    "fit_step_cost",
    "generate",
    "roofline_ms",
]
