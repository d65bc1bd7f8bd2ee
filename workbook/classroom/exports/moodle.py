"""Moodle's grading worksheet, filled in, and a zip for "Upload multiple feedback files in a zip"."""

from pathlib import Path

from workbook.classroom import sheets
from workbook.classroom.exports.students import Batch, number
from workbook.classroom.intake import class_list, names, receipts
from workbook.classroom.intake.roster import Roster
from workbook.errors import InputError
from workbook.text import read_sheet


def write(batch: Batch, out: Path, sheet: Path | None) -> list[Path]:
    if not sheet:
        raise InputError('give --sheet the file from "Download grading worksheet" on the assignment\'s page in Moodle')
    whole = read_sheet(sheet)
    if not class_list.is_worksheet(whole):
        raise InputError(f"{sheet} is not a grading worksheet of Moodle's, whose rows begin as in Participant 123")
    (header, *lines), listed = whole, class_list.worksheet(whole)
    chapter, grade = _chapter(batch, listed, sheet), _grade_column(header, lines, sheet)
    batch.rows, pages = {chapter: batch.rows[chapter]}, {}
    for person, row in batch.on_sheet(chapter, listed).items():
        line = lines[person.row]
        if row.score is not None:
            most = line[grade + 1]
            score = f"{batch.scaled(chapter, row.score, number(most)):.2f}"
            line[grade] = score.replace(".", ",") if "," in most else score
        is_own_folder = row.receipt.id == person.moodle_id and not listed.on_worksheet(row.receipt)[1]
        made_up = f"{' '.join(names.words(person.name))}_{person.moodle_id}_assignsubmission_file"
        folder = row.receipt.origin if is_own_folder and "_file" in row.receipt.origin else made_up
        pages[f"{folder}/feedback.html"] = row
    sheets.write_as_it_is(path := out / f"moodle_grades_{chapter}.csv", [header, *lines])
    return [path, batch.write_feedback(out / f"moodle_feedback_{chapter}.zip", chapter, pages)]


def _chapter(batch: Batch, listed: Roster, sheet: Path) -> str:
    """Moodle numbers its participants afresh for each assignment, so the numbers say whose worksheet this is."""
    sent = {
        chapter: [row.receipt for row in rows if row.receipt.platform == receipts.MOODLE]
        for chapter, rows in batch.rows.items()
    }
    found = [chapter for chapter, own in sent.items() if any(_is_on(listed, receipt) for receipt in own)]
    if len(sent) == 1 and not any(sent.values()):  # Nothing came through Moodle, and there is no other chapter to mean.
        return next(iter(sent))
    if not found and all(sent.values()):
        raise InputError(f"{sheet} is another assignment's: its numbers are not those of {' or '.join(sent)}")
    if len(found) != 1:
        raise InputError(f"a worksheet is for one chapter: give --chapter one of {', '.join(found or sent)}")
    return found[0]


def _is_on(listed: Roster, receipt: receipts.Receipt) -> bool:
    """A group may be in every assignment, with other members. Its members' numbers are in just one."""
    people, _ = listed.on_worksheet(receipt)
    return any(not receipt.participants or person.moodle_id in receipt.participants for person in people)


def _grade_column(header: list[str], lines: list[list[str]], sheet: Path) -> int:
    """Headers are translated. The grade stands just before the maximum, which is the same number in every row."""
    for at in reversed(range(3, len(header))):
        is_maximum = len({line[at] for line in lines}) == 1 and number(lines[0][at]) is not None
        if is_maximum and all(number(line[at - 1]) is not None or line[at - 1].strip() in ("", "-") for line in lines):
            return at - 1
    raise InputError(f"{sheet} has no grade and maximum grade: set the assignment's grade type to Point")
