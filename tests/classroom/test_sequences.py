"""Random sequences of an instructor's actions, against a plain model of what the record must then say.

Set SEQUENCES to try more than CI does.
"""

import errno
import glob
import os
import shutil
from contextlib import contextmanager
from itertools import count
from random import Random

import pytest
from filelock import FileLock
from nbgrader.api import Gradebook

from batchlib.cli import main
from tests.classroom.cohort import CHAPTER, NAME, RIGHT, WRONG, adding, blank, encoded, filled, read_grades, write
from tests.classroom.downloads import batchlib, saved
from tests.classroom.test_grade import contents, feedback, text
from tests.support.release import unpacked
from workbook import material

pytestmark = pytest.mark.slow

STUDENTS = ("s1", "s2", "s3", "s4")
NAMES = dict(zip(STUDENTS, ["Wei Li", "Lopez, Maria", "Sam Smith", "Élève Un"], strict=True))
STRANGERS = ["Li Wei", "Wei", "Ana Maria Lopez", "Maria Lopez Garcia", "Sam Jones", "sam", "Sam Smith (1)", "s1 final"]
ON_CANVAS = dict(zip(STUDENTS, ["liwei_11", "lopezmaria_12", "smithsam_13", "uneleve_14"], strict=True))
ROSTER = "name,id,canvas id,email\n" + "".join(
    f'"{NAMES[student]}",{student},{ON_CANVAS[student][-2:]},{student}@example.edu\n' for student in STUDENTS
)
# Each version of a hand-in: its file, its answer to `waits`, its points for that, and its other points.
VERSIONS = {
    "right": (encoded(filled()), "right", 1, 9),
    "another mistake": (encoded(filled(latencies=WRONG["latencies"][0])), "right", 1, 8),
    "backwards": (encoded(filled(waits=WRONG["waits"][0])), "backwards", 0, 9),
    "reworded": (encoded(filled(waits=RIGHT["waits"].replace(" t", " time"))), "reworded", 1, 9),
    "damaged": (encoded(filled())[:900], None, None, None),
}


class Instructor:
    """`present` has each student's hand-in that counts, `ever` all their files, and `strangers` the others' hand-ins."""

    def __init__(self, rng, course, downloads, monkeypatch):
        self.rng, self.course, self.downloads, self.monkeypatch = rng, course, downloads, monkeypatch
        self.present, self.given, self.strangers, self.other_chapters = {}, {}, {}, {}
        self.mailed, self.ever, self.zips, self.clock = set(), {student: set() for student in STUDENTS}, [], count(100)
        self.uses_canvas, self.uploaded, self.out_of_order = rng.random() < 0.5, set(), set()
        self.roster = write(downloads, {"roster.csv": ROSTER.encode()}) / "roster.csv"

    def start_from_the_release(self):
        """tests/release/README.md says what that folder holds."""
        for student, *facts in (("s1", "right", 1, 9), ("s2", "backwards", 0, 8), ("s3", None, None, None)):
            (path,) = (self.course / "submitted" / student / CHAPTER).glob("*.ipynb")
            self.accept(student, (path.read_bytes(), *facts))
        self.given["s2", "backwards"] = (0.5, "Only the sign is off.")
        self.other_chapters["10_capstone"] = {NAMES["s1"]: "12"}
        self.run("grade", 2, self.course / "submitted")

    def accept(self, student, version):
        self.present[student] = version
        self.ever[student].add(version[0])

    def run(self, *arguments):
        """Now and then the disk fills or the run is interrupted part of the way through, and it is run again."""
        arguments = [*map(str, arguments), "--out", str(self.course), "--jobs", "1", "--roster", str(self.roster)]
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

    def dated(self, path):
        """No date may matter."""
        os.utime(path, (0, self.rng.uniform(1e9, 2e9)))
        return path

    def grade_a_new_download(self):
        sent = {student: self.rng.choice(list(VERSIONS.values())) for student in self.rng.sample(STUDENTS, 3)}
        names = {student: self.file_name(student) for student in sent}
        self.zips.append(saved(self.downloads / f"{len(self.zips)}.zip", {names[each]: sent[each][0] for each in sent}))
        self.run("grade", 2, self.dated(self.zips[-1]))
        for student, version in sent.items():
            is_known_to_be_later = student in self.uploaded
            is_unseen = version[0] not in self.ever[student]
            spoils_a_mail = student in self.mailed and not version[1]
            if version[0] == self.present.get(student, [None])[0]:
                pass
            elif is_known_to_be_later or (is_unseen and not spoils_a_mail):
                self.out_of_order.discard(student)
                if student in self.mailed and len(self.ever[student]) == 1:
                    self.out_of_order.add(student)
                self.mailed.discard(student)
                self.accept(student, version)
            self.ever[student].add(version[0])
            if self.uses_canvas:
                self.uploaded.add(student)

    def file_name(self, student):
        if self.uses_canvas:
            return f"{ON_CANVAS[student]}_{next(self.clock)}_{NAME}"
        return self.rng.choice([f"{student}/{NAME}", f"{NAMES[student].upper()}.ipynb", f"{student}@example.edu.ipynb"])

    def grade_an_old_download(self):
        if self.zips:
            self.run("grade", 2, self.dated(self.rng.choice(self.zips)))

    def grade_a_mail(self):
        """It may be a draft, which comes before the student's first upload."""
        student, version = self.rng.choice(STUDENTS), self.rng.choice(list(VERSIONS.values()))
        path = write(self.downloads / "mail", {NAME: version[0]}) / NAME
        self.run("grade", 2, self.dated(path), "--student", self.rng.choice([student, NAMES[student]]))
        self.mailed.add(student)
        self.out_of_order.discard(student)
        self.accept(student, version)

    def grade_a_stranger(self):
        name = self.rng.choice(STRANGERS)
        content = encoded(adding(filled(waits=None), f"# Stranger {len(self.strangers) % 3}.", kind="markdown"))
        self.strangers[name, content] = name
        self.run("grade", 2, self.dated(write(self.downloads / "mail", {f"{name}.ipynb": content}) / f"{name}.ipynb"))

    def copy_the_folder(self):
        """As `cp -r` does, which gives every file a new date."""
        self.course = shutil.copytree(
            self.course, self.downloads / f"copy{next(self.clock)}", copy_function=shutil.copy
        )

    def grade_another_chapter(self):
        self.run("grade", 1, self.chapter_one())
        self.other_chapters["01_fill_wait"] = {NAMES[student]: "0" for student in STUDENTS[:2]}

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
                key = self.rows()[NAMES[student]]["student"]
                book.find_grade("waits-waits", NAME[:-6], CHAPTER, key).manual_score = mark[0]
                book.find_comment("waits", NAME[:-6], CHAPTER, key).manual_comment = mark[1]
                book.db.commit()
            self.given[student, self.present[student][1]] = mark
            self.run("grade", 2, self.course / "submitted")

    def chapter_one(self):
        return saved(self.downloads / "one.zip", {f"{each}.ipynb": blank("01_fill_wait") for each in STUDENTS[:2]})

    def rows(self, chapter=CHAPTER):
        """Those of the class, by name."""
        path = self.course / "reports" / chapter / "grades.csv"
        rows = read_grades(path).values() if path.exists() else []
        strangers = [row for row in rows if row["status"] == "unmatched"]
        assert all(row["score"] == "" and row["student"].rstrip("_") in STRANGERS for row in strangers)
        assert {row["student"].rstrip("_") for row in strangers} == set(
            self.strangers.values() if chapter == CHAPTER else ()
        )
        return {row["name"]: row for row in rows if row["status"] not in ("unmatched", "not handed in")}

    def check(self):
        rows = self.rows()
        assert set(rows) == {NAMES[student] for student in self.present}
        for student, (_, answer, own, others) in self.present.items():
            row, (points, comment) = rows[NAMES[student]], self.given.get((student, answer), (own, None))
            marked = {mark[1] for (who, _), mark in self.given.items() if who == student}
            needs_a_look = (marked and not comment) or student in self.out_of_order
            status = "unreadable" if not answer else "review" if needs_a_look else "graded"
            assert (row["score"], row["status"]) == (f"{points + others:g}" if answer else "", status), student
            page = text(feedback(self.course, row["student"]))
            assert {each for each in marked if each in page} == {comment} - {None}
            kept = self.course.glob(f"**/submitted/{glob.escape(row['student'])}/**/*.ipynb")
            assert self.ever[student] <= {path.read_bytes() for path in kept}
        for chapter, scores in self.other_chapters.items():
            assert {name: row["score"] for name, row in self.rows(chapter).items()} == scores
        assert {content for _, content in self.strangers} <= {
            path.read_bytes() for path in self.course.glob("**/submitted/**/*.ipynb")
        }


SEEDS = range(int(os.environ.get("SEQUENCES", "2")))


@pytest.mark.parametrize("seed", SEEDS)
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
        instructor.grade_a_stranger: 2,
        instructor.copy_the_folder: 1,
        instructor.grade_another_chapter: 1,
        instructor.grade_the_wrong_zip: 1,
        instructor.grade_twice_at_once: 1,
    }
    for action in rng.choices(list(weights), weights.values(), k=16):
        print(action.__name__)
        action()
        instructor.check()
