"""Internal: grading a class.

One hand-in: `handin` chooses the notebook, `program` sorts its code, `marking` runs the `paper`'s checks on it in a
`session`, and `rebuild` makes the notebook that nbgrader stores. A class: `intake` files the hand-ins in a course
`folder`, `autograde` fills the gradebook, and `table` and `pages` report it. `command` is `batchlib grade`.
"""
