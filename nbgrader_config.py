"""nbgrader reads this when it is run from this folder. Add your own settings at the end."""

from batchlib.course.config import configure

c = get_config()  # noqa: F821
configure(c)
c.CourseDirectory.course_id = "batching"
