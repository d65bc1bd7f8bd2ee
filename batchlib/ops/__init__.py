"""Tools for a real server. Each loads when it is first used, so that a lesson pays only for what it calls."""

from importlib import import_module
from typing import TYPE_CHECKING

_NAMES_BY_MODULE = {
    "endpoint.command": ["replay_to"],
    "files.costs": ["read_cost", "step_cost_csv"],
    "files.logs": ["read_generation", "read_vllm_log", "read_workload"],
    "files.options": ["LogOptions"],
    "files.public": ["fetch", "is_fetched", "public_file"],
    "files.recordings": ["recorded_load_test", "recorded_scrapes", "recording"],
    "files.scrapes": ["read_counters"],
    "fit.fit": ["fit_runs", "fit_step_cost"],
    "planning.oneshot": ["plan"],
    "planning.result": ["Plan"],
    "planning.vllm": ["plan_vllm"],
    "server.app": ["serve"],
}

if TYPE_CHECKING:
    from batchlib.ops.endpoint.command import replay_to as replay_to
    from batchlib.ops.files.costs import read_cost as read_cost
    from batchlib.ops.files.costs import step_cost_csv as step_cost_csv
    from batchlib.ops.files.logs import read_generation as read_generation
    from batchlib.ops.files.logs import read_vllm_log as read_vllm_log
    from batchlib.ops.files.logs import read_workload as read_workload
    from batchlib.ops.files.options import LogOptions as LogOptions
    from batchlib.ops.files.public import fetch as fetch
    from batchlib.ops.files.public import is_fetched as is_fetched
    from batchlib.ops.files.public import public_file as public_file
    from batchlib.ops.files.recordings import recorded_load_test as recorded_load_test
    from batchlib.ops.files.recordings import recorded_scrapes as recorded_scrapes
    from batchlib.ops.files.recordings import recording as recording
    from batchlib.ops.files.scrapes import read_counters as read_counters
    from batchlib.ops.fit.fit import fit_runs as fit_runs
    from batchlib.ops.fit.fit import fit_step_cost as fit_step_cost
    from batchlib.ops.planning.oneshot import plan as plan
    from batchlib.ops.planning.result import Plan as Plan
    from batchlib.ops.planning.vllm import plan_vllm as plan_vllm
    from batchlib.ops.server.app import serve as serve
else:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
