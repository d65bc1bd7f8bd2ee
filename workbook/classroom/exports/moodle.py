"""Moodle's grading worksheet, filled in, and a zip for "Upload multiple feedback files in a zip"."""

from pathlib import Path

from workbook.classroom.exports.common import Export, number
from workbook.classroom.intake import names, receipts
from workbook.classroom.intake.roster import Roster, is_worksheet, read_worksheet
from workbook.classroom.saving import write_csv
from workbook.errors import InputError
from workbook.text import read_sheet


def write(export: Export) -> list[Path]:
    sheet = export.sheet
    if not sheet:
        raise InputError('give --sheet the file from "Download grading worksheet" on the assignment\'s page in Moodle')
    whole = read_sheet(sheet)
    if not is_worksheet(whole):
        raise InputError(f"{sheet} is not a grading worksheet of Moodle's, whose rows begin as in Participant 123")
    (header, *lines), roster = whole, read_worksheet(whole)
    chapter, grade = _chapter(export, roster, sheet), _grade_column(header, lines, sheet)
    export.rows, pages = {chapter: export.rows[chapter]}, {}
    for person, row in export.on_sheet(chapter, roster).items():
        line = lines[person.row]
        if row.score is not None:
            most = line[grade + 1]
            score = f"{export.scaled(chapter, row.score, number(most)):.2f}"
            line[grade] = score.replace(".", ",") if "," in most else score
        is_own_folder = row.receipt.id == person.moodle_id and not roster.on_worksheet(row.receipt)[1]
        made_up = f"{' '.join(names.words(person.name))}_{person.moodle_id}_assignsubmission_file"
        folder = row.receipt.origin if is_own_folder and "_file" in row.receipt.origin else made_up
        pages[f"{folder}/feedback.html"] = row
    path = write_csv(export.out / f"moodle_grades_{chapter}.csv", [header, *lines], escape=False)
    return [path, export.write_feedback("moodle", chapter, pages)]


def _chapter(export: Export, roster: Roster, sheet: Path) -> str:
    """The chapter whose worksheet this is, by its numbers, which differ for each assignment."""
    sent = {
        chapter: [row.receipt for row in rows if row.receipt.platform == receipts.MOODLE]
        for chapter, rows in export.rows.items()
    }
    found = [chapter for chapter, own in sent.items() if any(_is_on(roster, receipt) for receipt in own)]
    if len(sent) == 1 and not any(sent.values()):  # Nothing came through Moodle, and there is no other chapter to mean.
        return next(iter(sent))
    if not found and all(sent.values()):
        raise InputError(f"{sheet} is another assignment's: its numbers are not those of {' or '.join(sent)}")
    if len(found) != 1:
        raise InputError(f"a worksheet is for one chapter: give --chapter one of {', '.join(found or sent)}")
    return found[0]


def _is_on(roster: Roster, receipt: receipts.Receipt) -> bool:
    """A group's name may be on every worksheet, so it counts only with its members' numbers."""
    people, _ = roster.on_worksheet(receipt)
    return any(not receipt.participants or person.moodle_id in receipt.participants for person in people)


def _grade_column(header: list[str], lines: list[list[str]], sheet: Path) -> int:
    """The one before the maximum, which is the same number in every row. Headers may be in any language."""
    for at in reversed(range(3, len(header))):
        is_maximum = len({line[at] for line in lines}) == 1 and number(lines[0][at]) is not None
        if is_maximum and all(number(line[at - 1]) is not None or line[at - 1].strip() in ("", "-") for line in lines):
            return at - 1
    raise InputError(f"{sheet} has no grade and maximum grade: set the assignment's grade type to Point")
