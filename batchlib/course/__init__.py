"""This course, as `workbook` needs to know it."""

from pathlib import Path

from workbook.course import Course

LIBRARY = Path(__file__).parents[1]
IN_A_WHEEL = LIBRARY / "course" / "material"

COURSE = Course(
    LIBRARY,
    spoilers=("ops/planning",),
    root=IN_A_WHEEL if IN_A_WHEEL.is_dir() else LIBRARY.parent,
    course_id="batching",
)
