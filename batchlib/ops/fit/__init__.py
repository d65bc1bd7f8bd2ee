"""From what a real server did to its step costs.

`table` reads a `StepTable` off a probe. `line` finds a `StepCost` for any other run, with `residuals` to score a
guess and `search` to improve it. `fit` passes or fails the result.
"""
