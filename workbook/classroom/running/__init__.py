"""Running one hand-in.

`handin` chooses the notebook, and `program` finds its attempts. `marking` runs it in order with the `paper`'s checks,
and `rescue` tries again if points are missing. Both use a `session`, which keeps a `kernel` going in a contained
`process`. `doubts` and `review` say what a person should see, and `rebuild` makes the notebook that nbgrader stores.
"""

from workbook.classroom.running import handin as handin
from workbook.classroom.running import result as result
from workbook.classroom.running import sandbox as sandbox
from workbook.classroom.running import statements as statements
from workbook.classroom.running.kernel import NoKernel as NoKernel
from workbook.classroom.running.paper import Paper as Paper
from workbook.classroom.running.process import Conditions as Conditions
from workbook.classroom.running.process import Limits as Limits
from workbook.classroom.running.program import Program as Program
from workbook.classroom.running.rebuild import stored_notebook as stored_notebook
from workbook.classroom.running.result import Result as Result
from workbook.classroom.running.scoring import print_scores as print_scores
