"""Serving models that generate text, a token at a time."""

from importlib import import_module
from typing import Any

from batchlib.tokens.costs import AnyStepCost as AnyStepCost
from batchlib.tokens.costs import Measured as Measured
from batchlib.tokens.costs import StepCost, StepTable
from batchlib.tokens.costs import attention_pairs as attention_pairs
from batchlib.tokens.costs import terms as terms
from batchlib.tokens.generation import Generation
from batchlib.tokens.generation import check_order as check_order
from batchlib.tokens.generation import check_workload as check_workload
from batchlib.tokens.hardware import ModelShape, roofline_ms
from batchlib.tokens.ledger import Ledger as Ledger
from batchlib.tokens.policies import TGI, Continuous, Reserving, Static, Unchunked
from batchlib.tokens.prefix_cache import Block as Block
from batchlib.tokens.prefix_cache import BlockPool as BlockPool
from batchlib.tokens.prefix_cache import CachingScheduler as CachingScheduler
from batchlib.tokens.prefix_cache import KeyedRequest as KeyedRequest
from batchlib.tokens.replica import Replica as Replica
from batchlib.tokens.routers import Arrival, ReplicaState
from batchlib.tokens.scheduler import Request as Request
from batchlib.tokens.scheduler import Scheduler
from batchlib.tokens.simulator import MAX_REPLICAS as MAX_REPLICAS
from batchlib.tokens.simulator import check_rules as check_rules
from batchlib.tokens.simulator import generate
from batchlib.tokens.simulator import generation_of as generation_of
from batchlib.tokens.simulator import run_replicas as run_replicas
from batchlib.tokens.steps import Recorder as Recorder
from batchlib.tokens.variants import scheduler_for as scheduler_for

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
    "StepTable",
    "Unchunked",
    "fit_runs",
    "fit_step_cost",
    "generate",
    "roofline_ms",
]


def __getattr__(name: str) -> Any:
    """The fit is among the tools for a real server, which load when they are first used."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("batchlib.ops"), name)
