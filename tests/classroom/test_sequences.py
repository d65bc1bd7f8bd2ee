"""Random sequences of an instructor's actions, against a plain model of what the record must then say.

Set SEQUENCES to try more than CI does.
"""

import errno
import os
from contextlib import contextmanager
from itertools import count
from random import Random

import pytest
from filelock import FileLock
from nbgrader.api import Gradebook

from batchlib.cli import main
from tests.classroom.cohort import CHAPTER, NAME, RIGHT, WRONG, blank, encoded, filled, read_grades, write
from tests.classroom.downloads import batchlib, saved
from tests.classroom.test_grade import contents, feedback, text
from tests.support.release import unpacked
from tests.support.slow import with_slow
from workbook import material

STUDENTS = ("s1", "s2", "s3", "s4")
# Each version of a hand-in: its file, its answer to `waits`, its points for that, and its other points.
VERSIONS = {
    "right": (encoded(filled()), "right", 1, 9),
    "another mistake": (encoded(filled(latencies=WRONG["latencies"][0])), "right", 1, 8),
    "backwards": (encoded(filled(waits=WRONG["waits"][0])), "backwards", 0, 9),
    "reworded": (encoded(filled(waits=RIGHT["waits"].replace(" t", " time"))), "reworded", 1, 9),
    "damaged": (encoded(filled())[:900], None, None, None),
}


class Instructor:
    def __init__(self, rng, course, downloads, monkeypatch):
        self.rng, self.course, self.downloads, self.monkeypatch = rng, course, downloads, monkeypatch
        self.present, self.given, self.files = {}, {}, set()
        self.mailed, self.ever, self.zips, self.clock = set(), {student: set() for student in STUDENTS}, [], count(1)
        self.other_chapters = {}

    def start_from_the_release(self):
        """tests/release/README.md says what that folder holds."""
        for student, *facts in (("s1", "right", 1, 9), ("s2", "backwards", 0, 8), ("s3", None, None, None)):
            (path,) = (self.course / "submitted" / student / CHAPTER).glob("*.ipynb")
            self.accept(student, (path.read_bytes(), *facts))
        self.given["s2", "backwards"] = (0.5, "Only the sign is off.")
        self.other_chapters["10_capstone"] = {"s1": "12"}
        self.run("grade", 2, self.course / "submitted")

    def accept(self, student, version):
        self.present[student] = version
        self.ever[student].add(version[0])
        self.files.add((student, version[0]))

    def run(self, *arguments):
        """Now and then the disk fills or the run is interrupted part of the way through, and it is run again."""
        arguments = [*map(str, arguments), "--out", str(self.course), "--jobs", "1"]
        if self.rng.random() < 0.4:
            with self.failing(self.rng.choice([OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])):
                assert main(arguments) in (0, 2, 130)
        assert main(arguments) == 0

    @contextmanager
    def failing(self, error):
        writes, last, real = count(), self.rng.randrange(25), material.write_whole

        def write_whole(path, content):
            if next(writes) >= last:
                raise error
            real(path, content)

        with self.monkeypatch.context() as patch:
            patch.setattr(material, "write_whole", write_whole)
            yield

    def grade_a_new_download(self):
        sent = {student: self.rng.choice(list(VERSIONS.values())) for student in self.rng.sample(STUDENTS, 3)}
        path = saved(self.downloads / f"{len(self.zips)}.zip", {f"{each}/{NAME}": sent[each][0] for each in sent})
        os.utime(path, (0, 2e9 + 86400 * next(self.clock)))
        self.zips.append((path, sent))
        self.run("grade", 2, path)
        for student, version in sent.items():
            known = self.ever[student]
            if student in self.mailed and (version[0] in known or len(known) == 1):
                known.add(version[0])
                self.files.add((student, version[0]))
            else:
                self.mailed.discard(student)
                self.accept(student, version)

    def grade_an_old_download(self):
        if self.zips:
            self.run("grade", 2, self.rng.choice(self.zips)[0])

    def grade_a_mail(self):
        student, version = self.rng.choice(STUDENTS), self.rng.choice(list(VERSIONS.values()))
        path = write(self.downloads / "mail", {NAME: version[0]}) / NAME
        os.utime(path, (0, 2e9 + 86400 * next(self.clock)))
        self.run("grade", 2, path, "--student", student)
        self.mailed.add(student)
        self.accept(student, version)

    def grade_another_chapter(self):
        self.run("grade", 1, self.chapter_one())
        self.other_chapters["01_fill_wait"] = dict.fromkeys(STUDENTS[:2], "0")

    def grade_the_wrong_zip(self):
        before = contents(self.course)
        batchlib("grade", self.rng.choice([2, 10]), self.chapter_one(), "--out", self.course, "--seed", "other", code=2)
        assert contents(self.course) == before

    def grade_twice_at_once(self):
        with FileLock(self.course / ".lock"):
            before = contents(self.course)
            batchlib("grade", 1, self.chapter_one(), "--out", self.course, code=2)
            after = contents(self.course)
        assert {path for path in before | after if before.get(path) != after.get(path)} <= {self.course / ".lock"}

    def mark_by_hand(self):
        if readable := sorted(student for student, version in self.present.items() if version[1]):
            student, mark = self.rng.choice(readable), (self.rng.choice([0, 0.25, 1]), f"Comment {next(self.clock)}.")
            with Gradebook(f"sqlite:///{self.course / 'gradebook.db'}", "batching") as book:
                book.find_grade("waits-waits", NAME[:-6], CHAPTER, student).manual_score = mark[0]
                book.find_comment("waits", NAME[:-6], CHAPTER, student).manual_comment = mark[1]
                book.db.commit()
            self.given[student, self.present[student][1]] = mark
            self.run("grade", 2, self.course / "submitted")

    def chapter_one(self):
        return saved(self.downloads / "one.zip", {f"{each}.ipynb": blank("01_fill_wait") for each in STUDENTS[:2]})

    def check(self):
        rows = read_grades(self.course / "reports" / CHAPTER / "grades.csv") if self.present else {}
        assert set(rows) == set(self.present)
        for student, (_, answer, own, others) in self.present.items():
            points, comment = self.given.get((student, answer), (own, None))
            marked = {mark[1] for (who, _), mark in self.given.items() if who == student}
            status = "unreadable" if not answer else "review" if marked and not comment else "graded"
            assert (rows[student]["score"], rows[student]["status"]) == (
                f"{points + others:g}" if answer else "",
                status,
            )
            assert {each for each in marked if each in text(feedback(self.course, student))} == {comment} - {None}
        for chapter, scores in self.other_chapters.items():
            rows = read_grades(self.course / "reports" / chapter / "grades.csv")
            assert {student: row["score"] for student, row in rows.items()} == scores
        for student, content in self.files:
            assert content in [path.read_bytes() for path in self.course.glob(f"**/submitted/{student}/**/*.ipynb")]


SEEDS = range(int(os.environ.get("SEQUENCES", "2")))


@pytest.mark.parametrize("seed", with_slow(SEEDS, *SEEDS[1:]))
def test_nothing_is_lost(out, tmp_path, monkeypatch, quickly, seed):
    rng = Random(seed)
    (tmp_path / "downloads").mkdir()
    instructor = Instructor(rng, unpacked(tmp_path) if seed % 2 else out, tmp_path / "downloads", monkeypatch)
    if seed % 2:
        instructor.start_from_the_release()
    weights = {
        instructor.grade_a_new_download: 4,
        instructor.mark_by_hand: 4,
        instructor.grade_a_mail: 2,
        instructor.grade_an_old_download: 2,
        instructor.grade_another_chapter: 1,
        instructor.grade_the_wrong_zip: 1,
        instructor.grade_twice_at_once: 1,
    }
    for action in rng.choices(list(weights), weights.values(), k=16):
        print(action.__name__)
        action()
        instructor.check()
