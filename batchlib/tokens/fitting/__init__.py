"""From what a real server did to its step costs.

`residuals` scores a guess, `search` improves it, `costs` settles ties, and `fit` says how far to trust the result.
"""

from batchlib.tokens.fitting.fit import fit_runs as fit_runs
from batchlib.tokens.fitting.fit import fit_step_cost as fit_step_cost
