"""Setting a quiz for 200 students, and what copying would earn. The peer is nbgrader, releasing one notebook for all."""

import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from pathlib import Path

from workbook.classroom.running.sheets import Quiz

SIZE = int(sys.argv[1]) if sys.argv[1:] else 200


def seconds(folder, command, *arguments):
    start = time.perf_counter()
    program = Path(sysconfig.get_path("scripts"), command)
    subprocess.run([program, *map(str, arguments)], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as scratch:
    course = Path(scratch)
    (course / "class.csv").write_text("\n".join(["id,name", *(f"s{at},Student {at}" for at in range(SIZE))]))
    (course / "seed.txt").write_text("benchmark")
    for name, chapters, questions in (("usual", range(1, 4), 6), ("whole", range(1, 14), 39)):
        flags = ("--chapters", *chapters, "--name", name, "--questions", questions, "--roster", "class.csv")
        ours = seconds(course, "batchlib", "quiz", ".", *flags)
        peer = seconds(course, "nbgrader", "generate_assignment", name, "--force")
        print(
            f"{SIZE} sheets of {questions} questions: {ours:.1f} s, or {ours / peer:.1f} times the peer's time (target 60 s)"
        )

    quiz = Quiz.load(course / "quizzes/whole/quiz.json")
    answers = [Counter(tuple(sheet.questions[at].right) for sheet in quiz.sheets) for at in range(len(quiz.kinds))]
    copied = [sum(count * (count - 1) for count in kind.values()) / (SIZE * (SIZE - 1)) for kind in answers]
    commonest = max(max(kind.values()) for kind in answers) / SIZE
    print(
        f"Copying a classmate earns {sum(copied) / len(copied):.1%} of the points, and {max(copied):.1%} on the worst kind"
    )
    print(f"The commonest answer to any kind is right for {commonest:.1%} of the class (target: all under 20%)")
