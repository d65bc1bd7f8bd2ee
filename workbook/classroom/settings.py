"""A course's nbgrader settings, which make nbgrader's own commands grade and report as ours do."""

from pathlib import Path
from typing import Any

from workbook.classroom import adapter, grading, reports, saving
from workbook.classroom.folder import CourseFolder
from workbook.classroom.running import result
from workbook.classroom.term import Term
from workbook.course import Course

HEADER = (
    "assignment,duedate,timestamp,student_id,last_name,first_name,email,"
    "raw_score,late_submission_penalty,score,max_score,status,note"
)


def configure(c: Any, course: Course) -> None:
    # nbgrader makes the adapter's classes, and its settings are all that they are given.
    c.Workbook.course, c.Workbook.hooks = course, Hooks
    adapter.install(c)


class Hooks(CourseFolder):
    """What nbgrader's commands do in a course folder."""

    def grade(self, chapter: str, students: list[str], settings: adapter.Autograde) -> list[str]:
        """Returns the students whom the grader failed on."""
        failed = []
        with self.changing():
            for student, found in grading.Grader(self, chapter, settings).grade(students):
                log = settings.log.info if found.status == result.GRADED and not found.flags else settings.log.warning
                log("%s, %s: %s", student, chapter, "; ".join([found.status, *found.flags, *found.notes]))
                if found.status == result.NOT_GRADED:
                    failed.append(student)
        return failed

    def feedback(self, chapter: str, student: str) -> str:
        with self.database() as database:
            term = Term(self, database, only=student)
            return reports.feedback(term.gradebook(chapter).assignment, term.row(chapter, student))

    def export(self, path: Path, assignments: list[str], students: list[str]) -> None:
        """Writes nbgrader's usual columns, then a status and a note. An empty list stands for all."""
        with self.database() as database:
            term, lines = Term(self, database), [HEADER.split(",")]
            chosen = [student for student in database.students if not students or student.id in students]
            for assignment in database.assignments:
                if not assignments or assignment.name in assignments:
                    lines += [self._line(term, assignment, student) for student in chosen]
        saving.write_csv(path, lines)

    def _line(self, term: Term, assignment: Any, student: Any) -> list[Any]:
        timestamp = raw = penalty = score = note = None
        try:
            submission = term.database.find_submission(assignment.name, student.id)
        except adapter.MissingEntry:
            handed_in = self.place("submitted", student.id, assignment.name).exists()
            status = result.NOT_GRADED if handed_in else result.NOT_HANDED_IN
        else:
            timestamp, penalty = submission.timestamp, submission.late_submission_penalty
            if assignment.name in self.course.assignments:
                row = term.row(assignment.name, student.id)
                score, status, note = row.score, row.status, row.note
            else:
                score = max(submission.score - penalty, 0)
                status = result.AWAITING if submission.needs_manual_grade else result.GRADED
            raw = None if score is None else submission.score
        who = [student.id, student.last_name, student.first_name, student.email]
        outcome = [raw, penalty, score, assignment.max_score, status, note]
        return [assignment.name, assignment.duedate, timestamp, *who, *outcome]
