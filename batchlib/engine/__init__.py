"""A real language model, served by the simulator's own scheduler. It is written to be read, in this order:

`model.py` is the model, `batch.py` lays out a step, `runner.py` keeps the paged cache, and `loop.py` joins them to
the scheduler.
"""

from batchlib.engine.batch import Batch as Batch
from batchlib.engine.batch import Chunks as Chunks
from batchlib.engine.batch import prepare as prepare
from batchlib.engine.files import is_downloaded as is_downloaded
from batchlib.engine.loop import POLICY as POLICY
from batchlib.engine.loop import Engine, Sequence
from batchlib.engine.measuring import measure
from batchlib.engine.model import SMOL, Model
from batchlib.engine.runner import Runner
from batchlib.engine.running import Run, run

__all__ = ["SMOL", "Engine", "Model", "Run", "Runner", "Sequence", "measure", "run"]
