"""Class lists as people save them, and finding a sender on one."""

import pytest

from workbook.classroom.intake import receipts
from workbook.classroom.intake.receipts import Receipt
from workbook.classroom.intake.roster import read_roster
from workbook.errors import InputError

LIST = 'name,id,email\nÉlève Un,1001,un@example.edu\n"Two, Student",1002,two@example.edu\nStudent Two,1003,2nd@example.edu\n'
SAVED = {
    "plain": LIST.encode(),
    "by Excel in France": LIST.replace(",", ";").replace('"Two; Student"', "Two, Student").encode("cp1252"),
    "as Unicode text": LIST.replace(",", "\t").replace('"Two\t Student"', "Two, Student").encode("utf-16"),
    "with a title": ("Class list, autumn\n\n" + LIST.replace("1001", "1001.0") + ",,\n").encode("utf-8-sig"),
    "with other headers": LIST.replace("name,id,email", "Full Name,Student No.,E-mail address").encode(),
}


def read(tmp_path, content, *columns):
    (tmp_path / "list.csv").write_bytes(content)
    return read_roster(tmp_path / "list.csv", *columns)


@pytest.mark.parametrize("way", SAVED)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, way):
    assert [(person.name, *person.ids) for person in read(tmp_path, SAVED[way]).people] == [
        ("Élève Un", "1001", "un@example.edu"),
        ("Two, Student", "1002", "two@example.edu"),
        ("Student Two", "1003", "2nd@example.edu"),
    ]


@pytest.mark.parametrize(
    ("receipt", "ids"),
    [
        (Receipt("ELEVE_un"), ["1001"]),
        (Receipt("eleveun"), ["1001"]),
        (Receipt("Un, Élève"), ["1001"]),
        (Receipt("UN@example.edu"), ["1001"]),
        (Receipt("1003"), ["1003"]),
        (Receipt("Student Two"), ["1002", "1003"]),
        (Receipt("Two Student"), ["1002"]),
        (Receipt("twostudent", receipts.CANVAS, "1002"), ["1002"]),
        (Receipt("uneleve", receipts.CANVAS, "77"), ["1001"]),
        (Receipt("uneleve", receipts.CANVAS, "1002"), ["1002", "1001"]),
        *(
            (Receipt(name), [])
            for name in ("Un Eleve", "un", "Un Jones", "Ana Eleve Un", "hw_1003_final", "Eleve Un 2")
        ),
        (Receipt("", receipts.BLACKBOARD, "two"), []),
        (Receipt("Someone Else", receipts.MOODLE, "1001"), []),
        (Receipt("Eleve Un", receipts.MOODLE, "5", ["other@example.edu"]), []),
    ],
)
def test_who_a_sender_is(tmp_path, receipt, ids):
    assert [person.label for person in read(tmp_path, SAVED["plain"]).find(receipt)] == ids


def test_logins_that_end_in_numbers_are_not_moodles_participants(tmp_path):
    lines = ["login,name,email,year,course,section,tutor", "s1,Student One,,1,CS,A,", "s2,Student Two,,2,CS,B,"]
    (person,) = read(tmp_path, "\n".join(lines).encode()).find(Receipt("Student Two", receipts.MOODLE, "1"))
    assert person.name == "Student Two"


def test_canvass_own_id_beats_a_name(tmp_path):
    listed = read(tmp_path, b'Student,ID,Section\n"One, Student",11,A\n"Two, Student",12,A')
    assert [person.name for person in listed.find(Receipt("onestudent", receipts.CANVAS, "12"))] == ["Two, Student"]
    assert listed.find(Receipt("onestudent", receipts.CANVAS, "13")) == []


@pytest.mark.parametrize(
    "text",
    [
        "Student ID,First name,Last name,Email,Programme,Year,Tutor\nS1,Student,One,a@b.c,CS,2,T\nS2,Élève,Un,d@b.c,CS,2,T",
        "Name,Surname\nStudent,One\nÉlève,Un",
        "Name;Vorname\nOne;Student\nUn;Élève",
        "Name,First name\nStudent One,Student\nÉlève Un,Élève",
        "name,id\nStudent One,1\nÉlève Un,2\nTotal,2",
        "id,name\n1,Student One\n2,Élève Un\nTotal:,2 students",
    ],
)
def test_every_student_has_their_whole_name(tmp_path, text):
    assert [person.name for person in read(tmp_path, text.encode()).people] == ["Student One", "Élève Un"]


def test_a_shared_address_or_a_blank_is_no_id(tmp_path):
    listed = read(tmp_path, b"name,email,tutor email\nStudent One,N/A,t@b.c\nStudent Two,two@b.c,t@b.c")
    assert [person.ids for person in listed.people] == [(), ("two@b.c",)]


def test_unknown_headers_are_named_with_a_flag(tmp_path):
    content = "Liste\nNuméro;Nom;Prénom;Année\nE1;Un;Élève;2\nE2;Deux;Élève;2".encode()
    with pytest.raises(InputError, match="choose among Numéro, Nom, Prénom, Année with --name-column"):
        read(tmp_path, content)
    listed = read(tmp_path, content, ["Prénom", "nom"], ["Numéro"])
    assert [(person.name, *person.ids) for person in listed.people] == [("Élève Un", "E1"), ("Élève Deux", "E2")]
