"""Tools for a real server. Each loads when it is first used, so that a lesson pays only for what it calls."""

# The imports for type checkers are this package's public names.
# mypy: implicit-reexport
# ruff: noqa: F401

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
    from batchlib.ops.endpoint.command import replay_to
    from batchlib.ops.files.costs import read_cost, step_cost_csv
    from batchlib.ops.files.logs import read_generation, read_vllm_log, read_workload
    from batchlib.ops.files.options import LogOptions
    from batchlib.ops.files.public import fetch, is_fetched, public_file
    from batchlib.ops.files.recordings import recorded_load_test, recorded_scrapes, recording
    from batchlib.ops.files.scrapes import read_counters
    from batchlib.ops.fit.fit import fit_runs, fit_step_cost
    from batchlib.ops.planning.oneshot import plan
    from batchlib.ops.planning.result import Plan
    from batchlib.ops.planning.vllm import plan_vllm
    from batchlib.ops.server.app import serve
else:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
