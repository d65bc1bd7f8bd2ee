"""The usual nbgrader commands, run for real on the shipped configuration."""

import shutil

from nbgrader.api import Gradebook

from batchlib.course import material
from tests.support.course import ACCEPTS_IMPOSSIBLE, CHAPTERS, ROOT, answered, chapters, read, run, save

SECOND = "02_shared_completion"


def memorises_the_visible_cases():
    exercise = chapters()[SECOND][0]
    known = {repr(case): exercise.reference(*case) for case in exercise.cases(exercise.parts[0], 0)}
    return f"def waits(*case):\n    return {known!r}[repr(case)]"


def test_release_autograde_and_feedback(tmp_path):
    shutil.copytree(ROOT / "solutions", tmp_path / "solutions")
    shutil.copy(ROOT / "nbgrader_config.py", tmp_path)
    run("nbgrader", "generate_assignment", "*", cwd=tmp_path)

    def hand_in(student, chapter, notebook):
        save(notebook, tmp_path / "submitted" / student / chapter / material.exercises(chapter).name)

    for chapter in CHAPTERS:
        assert read(tmp_path / material.exercises(chapter)).cells == read(material.exercises(chapter)).cells
        hand_in("right", chapter, answered(chapter))
        hand_in("blank", chapter, read(material.exercises(chapter)))
    hand_in("partly", SECOND, answered(SECOND, latencies=ACCEPTS_IMPOSSIBLE, waits=memorises_the_visible_cases()))
    run("nbgrader", "autograde", "*", cwd=tmp_path)
    run("nbgrader", "generate_feedback", SECOND, cwd=tmp_path)

    with Gradebook(f"sqlite:///{tmp_path / 'gradebook.db'}") as book:
        for chapter in CHAPTERS:
            right, blank = (book.find_submission(chapter, student) for student in ("right", "blank"))
            assert right.score == right.max_score > 0, chapter
            assert blank.score == 0, chapter
        grades = book.find_submission(SECOND, "partly").notebooks[0].grades
        lost = {grade.name for grade in grades if grade.score < grade.max_score}
        assert lost == {"waits-waits", "latencies-impossible-dispatch"}
    (feedback,) = (tmp_path / "feedback" / "partly").rglob("*.html")
    assert "A dispatch before arrival is accepted" in feedback.read_text(encoding="utf-8")
