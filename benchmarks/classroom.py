"""`batchlib grade` on 200 generated hand-ins, against stock `nbgrader autograde` on the undamaged ones."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.classroom.cohort import CHAPTER, generate, is_right, read_grades

SIZE = int(sys.argv[1]) if sys.argv[1:] else 200
STOCK = 'c.CourseDirectory.source_directory = "solutions"\nc.CourseDirectory.release_directory = "exercises"\n'

os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # It would slow stock nbgrader's kernels the most.


def timed(folder, *command):
    """Seconds, and the command's own resident MB twice a second."""
    start, memory = time.perf_counter(), []
    log = folder / "log.txt"
    with log.open("w") as out, psutil.Popen(command, cwd=folder, stdout=out, stderr=subprocess.STDOUT) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                memory.append(process.memory_info().rss / 1e6)
                process.wait(0.5)
    if process.returncode:
        rows = [row for path in folder.glob("*/grades.csv") for row in read_grades(path).values()]
        notes = [row["note"] for row in rows if row["status"] == "not graded"]
        sys.exit("\n".join([f"{' '.join(command)} failed:", log.read_text(errors="replace")[-2000:], *notes]))
    return time.perf_counter() - start, memory


with tempfile.TemporaryDirectory() as scratch:
    root, stock = Path(scratch), Path(scratch, "stock")
    truth = generate(root / "all", SIZE, SIZE // 10)
    seconds, memory = timed(root, "batchlib", "grade", CHAPTER, "all", "--out", "out", "--jobs", "2")
    rows = read_grades(root / "out/grades.csv")
    right = sum(is_right(rows[student], status, points) for student, (_, status, points) in truth.items())
    early = max(memory[: len(memory) // 4])
    print(f"{right} of {SIZE} right in {seconds:.0f} s (target {SIZE})")
    print(f"the grader's peak: {early:.0f} MB in the first quarter of the run, {max(memory):.0f} MB in all", flush=True)

    whole = [student for student, (damage, *_) in truth.items() if not damage]
    for student in whole:
        shutil.copytree(root / "all" / student, stock / "submitted" / student)
    shutil.copytree(root / "out/solutions", stock / "solutions")
    (stock / "nbgrader_config.py").write_text(STOCK)
    timed(stock, "nbgrader", "generate_assignment", CHAPTER)
    ours, _ = timed(root, "batchlib", "grade", CHAPTER, "stock/submitted", "--out", "again", "--jobs", "2")
    peer, _ = timed(stock, "nbgrader", "autograde", CHAPTER)
    timed(stock, "nbgrader", "export")
    theirs = read_grades(stock / "grades.csv", "student_id")
    agree = sum(float(theirs[student]["score"]) == sum(truth[student][2].values()) for student in whole)
    print(f"{len(whole)} undamaged: {ours:.0f} s against {peer:.0f} s: {peer / ours:.1f}x (target 1.8x)")
    print(f"stock nbgrader gives the known grade to {agree} of those {len(whole)}")
    sys.exit(right < SIZE)
