"""A week of a class on a real JupyterHub, with the three shipped files as they are. Run it with `make test-hub`.

It needs root. This process first moves into mount and network namespaces of its own, so the accounts, the files and
the ports exist nowhere else, and go when it ends.
"""

import csv
import ctypes
import json
import os
import re
import secrets
import shlex
import shutil
import socket
import stat
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest
import requests
import websocket
from playwright.sync_api import expect

from tests.support.browser import Notebook, chromium, find_chromium
from tests.support.course import ACCEPTS_IMPOSSIBLE, ROOT, answered, run
from workbook import material

HUB = "http://127.0.0.1:8000"
HUB_PORTS = {8000, 8001, 8081}
HUB_FOLDER = Path("/srv/jupyterhub")
EXCHANGE = Path("/srv/nbgrader/exchange/batching")
COURSE = Path("/home/instructor/course")
CHAPTER = "02_shared_completion"
EXERCISES = material.exercises(CHAPTER)
PASSWORD = secrets.token_hex(16)
SEED = secrets.token_hex(16)
SCORES = {"student1": 10, "student2": 9}
PAIRS = [("student1", "student2"), ("student2", "student1")]

CLONE_NEWNS = 0x00020000
CLONE_NEWNET = 0x40000000


def require_root_and_programs():
    if sys.platform != "linux" or os.geteuid() != 0:
        pytest.exit("The hub test makes Unix accounts, so it needs root on Linux: sudo make test-hub", returncode=2)
    for program in ("bwrap", "chpasswd", "ip", "node", "setpriv", "unshare", "useradd"):
        if not shutil.which(program):
            pytest.exit(f"The hub test needs {program}; docs/hub.md lists the packages.", returncode=2)
    if not find_chromium():
        pytest.exit("The hub test needs Chromium, on the PATH or named by CHROMIUM.", returncode=2)


def enter_namespaces():
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(CLONE_NEWNS | CLONE_NEWNET) != 0:
        reason = os.strerror(ctypes.get_errno())
        pytest.exit(f"The hub test needs mount and network namespaces of its own: {reason}", returncode=2)
    run("mount", "--make-rprivate", "/")
    run("ip", "link", "set", "lo", "up")


def cover_the_machines_folders():
    """Leaves an empty /home, /srv and /tmp, and a copy of /etc.

    Python or the checkout may be inside a folder that other accounts cannot enter, such as /root. That folder is
    covered with an empty one too, and only what the test runs is put back.
    """
    node = Path(shutil.which("node")).resolve().parent
    needed = {Path(path).resolve() for path in (ROOT, sys.prefix, sys.base_prefix, node)}
    handles = {path: os.open(path, os.O_PATH) for path in needed}
    covered = {Path("/home"), Path("/srv"), Path("/tmp")}
    for path in needed:
        for parent in path.parents:
            if not parent.stat().st_mode & stat.S_IXOTH:
                covered.add(parent)

    for folder in sorted(covered):
        folder.mkdir(parents=True, exist_ok=True)
        run("mount", "-t", "tmpfs", "-o", "mode=755", "tmpfs", folder)
    Path("/tmp").chmod(0o1777)
    for path, handle in sorted(handles.items()):
        if covered.intersection(path.parents):
            path.mkdir(parents=True, exist_ok=True)
            run("mount", "--no-canonicalize", "--bind", f"/proc/self/fd/{handle}", path, pass_fds=[handle])
        os.close(handle)

    run("cp", "--archive", "/etc", "/srv/etc")
    run("mount", "--bind", "/srv/etc", "/etc")


def add_account(name, *options):
    run("useradd", "--create-home", "--user-group", "--no-log-init", *options, name)
    run("chpasswd", input=f"{name}:{PASSWORD}")
    Path("/home", name).chmod(0o755)  # As on many systems.


def set_up_as_the_manual_says():
    run("groupadd", "students")
    add_account("instructor")
    for name in SCORES:
        add_account(name, "--groups", "students")
    run("install", "-D", "-m", "644", ROOT / "hub/jupyterhub_config.py", "/etc/jupyterhub/jupyterhub_config.py")
    run("install", "-D", "-m", "644", ROOT / "hub/nbgrader_config.py", "/etc/jupyter/nbgrader_config.py")
    run("install", "-D", "-m", "644", ROOT / "hub/page_config.json", "/etc/jupyter/labconfig/page_config.json")
    run("install", "-d", "-m", "1777", EXCHANGE.parent)
    run("install", "-d", "-o", "instructor", EXCHANGE)
    run("install", "-d", "-m", "700", HUB_FOLDER)


def wait_for_hub(process):
    for _ in range(300):
        assert process.poll() is None, "the hub stopped"
        if "JupyterHub is now running" in (HUB_FOLDER / "log").read_text():
            return
        time.sleep(0.2)
    raise AssertionError("the hub did not start")


@pytest.fixture(scope="module")
def hub():
    require_root_and_programs()
    enter_namespaces()
    os.umask(0o022)
    cover_the_machines_folders()
    set_up_as_the_manual_says()

    # The hub is the first process of a PID namespace, so all that it starts ends with it. It ends with this process.
    command = ["setpriv", "--pdeathsig", "KILL", "unshare", "--pid", "--kill-child", "--mount-proc"]
    command += [Path(sys.executable).with_name("jupyterhub"), "-f", "/etc/jupyterhub/jupyterhub_config.py"]
    node = Path(shutil.which("node")).resolve().parent
    environment = {"PATH": os.pathsep.join([os.defpath, str(node)]), "LANG": "C.UTF-8"}
    with (HUB_FOLDER / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=HUB_FOLDER, env=environment, stdout=log, stderr=log)
    try:
        wait_for_hub(process)
        yield
    finally:
        if process.poll() is None:
            only(psutil.Process(process.pid).children()).kill()
        process.wait()
        print((HUB_FOLDER / "log").read_text()[-10_000:])  # pytest shows this if the last test failed.


@pytest.fixture(scope="module")
def browser(hub):
    with chromium() as browser:
        yield browser


def log_in(browser, name, password):
    page = browser.new_context().new_page()
    page.set_default_timeout(120_000)
    page.goto(HUB)
    page.get_by_label("Username").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    return page


class Person:
    """Someone who has logged in through the hub's form, with a browser and a terminal on their own server."""

    def __init__(self, browser, name):
        self.name = name
        self.home = Path("/home", name)
        self.server = f"{HUB}/user/{name}"
        self.page = log_in(browser, name, PASSWORD)
        self.page.locator("#jp-main-dock-panel").wait_for()
        token = json.loads(self.page.locator("#jupyter-config-data").text_content())["token"]
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.headers["Authorization"] = f"token {token}"
        self.terminal = self.api("POST", "api/terminals")["name"]

    def api(self, method, path, body=None):
        reply = self.http.request(method, f"{self.server}/{path}", json=body, timeout=120)
        reply.raise_for_status()
        return reply.json()

    def attempt(self, command):
        """Types a command into the terminal, and returns its exit status and its output."""
        mark = secrets.token_hex(8)
        address = f"ws://127.0.0.1:8000/user/{self.name}/terminals/websocket/{self.terminal}"
        header = {"Authorization": self.http.headers["Authorization"]}
        connection = socket.create_connection(("127.0.0.1", 8000), timeout=300)
        with closing(websocket.create_connection(address, header=header, socket=connection)) as terminal:
            # The terminal echoes what is typed, so each mark is put together only as it is printed.
            typed = f"printf 'begin%s' {mark}; {command}; printf 'end%s %d;' {mark} $?\r"
            terminal.send(json.dumps(["stdin", typed]))
            screen = ""
            while True:
                kind, text = json.loads(terminal.recv())
                if kind == "stdout":
                    screen += text
                if found := re.search(rf"begin{mark}(.*)end{mark} (\d+);", screen, re.S):
                    return int(found[2]), found[1].replace("\r\n", "\n")

    def run(self, command):
        status, output = self.attempt(command)
        assert status == 0, f"{self.name}: {command}\n{output}"
        return output

    def read(self, path):
        return self.run(f"cat {shlex.quote(str(path))}")

    def press_in_assignment_list(self, button, action):
        self.page.get_by_role("menuitem", name="Nbgrader").click()
        self.page.locator(".lm-Menu").get_by_text("Assignment List").click()
        with self.page.expect_response(f"**/assignments/{action}*") as pressing:
            self.page.get_by_role("button", name=button, exact=True).click()
        assert pressing.value.json()["success"], pressing.value.text()


def assert_denied(person, command):
    status, output = person.attempt(command)
    assert status != 0, f"{person.name} can run {command}"
    assert "Permission denied" in output


def assert_private(path, owner, other):
    """The same command must work for the owner, or a wrong path would pass."""
    if path.is_dir():
        command = f"ls {shlex.quote(str(path))}"
    else:
        command = f"head --bytes=20 {shlex.quote(str(path))}"
    assert owner.run(command).strip(), f"{path} is empty"
    assert_denied(other, command)


def only(paths):
    (path,) = paths
    return path


@pytest.fixture(scope="module")
def people(browser):
    return {name: Person(browser, name) for name in ("instructor", *SCORES)}


@pytest.fixture(scope="module")
def week(people):
    """Release, work, submit, collect, grade and feedback. Meanwhile a student keeps a list of every command line."""
    instructor, watcher = people["instructor"], people["student1"]
    instructor.run(f"cd ~/course && echo {SEED} > seed.txt")
    instructor.run(f"nbgrader release_assignment {CHAPTER}")

    work = {"student1": answered(CHAPTER), "student2": answered(CHAPTER, latencies=ACCEPTS_IMPOSSIBLE)}
    for name, notebook in work.items():
        people[name].api("PUT", f"api/contents/{EXERCISES}", {"type": "notebook", "content": notebook})
    people["student1"].run(f"nbgrader submit {CHAPTER}")
    people["student2"].press_in_assignment_list("Submit", "submit")

    instructor.run(f"nbgrader collect {CHAPTER} --update")
    watcher.run("{ while sleep 0.1; do cat /proc/[0-9]*/cmdline; done > ~/commands 2> /dev/null & }")
    instructor.run("batchlib grade 2 submitted --out .")
    watcher.run("kill $!")
    instructor.run(f"nbgrader release_feedback {CHAPTER}")

    people["student1"].run(f"nbgrader fetch_feedback {CHAPTER}")
    people["student2"].press_in_assignment_list("Fetch Feedback", "fetch_feedback")


def fetched_feedback(student):
    return only((student.home / "work" / EXERCISES.parent / "feedback").glob("*/*.html"))


@pytest.mark.parametrize("name", SCORES)
def test_a_first_login_lays_out_the_students_own_work_folder(people, name):
    student = people[name]
    assert student.run("whoami").strip() == name
    assert (student.home / "work" / EXERCISES).owner() == name
    assert not (student.home / "work" / "solutions").exists()
    student.page.get_by_text("Predictions made").wait_for(state="attached")


def test_a_wrong_password_is_refused(browser):
    page = log_in(browser, "student1", "wrong")
    page.get_by_text("Invalid username or password").wait_for()


def test_a_student_who_has_left_the_group_is_refused(browser, people):
    run("gpasswd", "--delete", "student2", "students")
    try:
        page = log_in(browser, "student2", PASSWORD)
        page.get_by_text(re.compile("Invalid username or password|not currently authorized")).wait_for()
    finally:
        run("gpasswd", "--add", "student2", "students")


def test_the_instructor_has_the_right_grades(people, week):
    instructor = people["instructor"]
    instructor.run("nbgrader export --to all.csv")
    for table, column in [("grades.csv", "student"), ("all.csv", "student_id")]:
        lines = instructor.read(COURSE / table).lstrip("\ufeff").splitlines()
        rows = [row for row in csv.DictReader(lines) if row.get("assignment", CHAPTER) == CHAPTER]
        assert {row[column]: float(row["score"]) for row in rows} == SCORES


@pytest.mark.parametrize("name", SCORES)
def test_each_student_fetches_their_own_feedback(people, week, name):
    feedback = people[name].read(fetched_feedback(people[name]))
    assert f"Feedback for {name}" in feedback
    assert f"<strong>{SCORES[name]} / 10</strong>" in feedback
    assert ("A dispatch before arrival is accepted" in feedback) == (name == "student2")
    assert SEED not in feedback


def test_a_students_checks_run_in_their_lab(people, week):
    page = people["student2"].page
    page.goto(f"{people['student2'].server}/lab/tree/{EXERCISES}?reset")
    notebook = Notebook(page, re.compile("exercises", re.I))
    notebook.run_all()
    page.get_by_text("A dispatch before arrival is accepted").first.wait_for(state="attached")


def test_the_instructor_sees_the_scores_and_saves_a_comment_in_formgrader(people, week):
    instructor = people["instructor"]
    page = instructor.page.context.new_page()
    page.goto(f"{instructor.server}/formgrader")
    page.get_by_role("link", name=CHAPTER).wait_for()
    page.goto(f"{instructor.server}/formgrader/gradebook/{CHAPTER}/{EXERCISES.stem}")
    for score in SCORES.values():
        page.get_by_role("gridcell", name=f"{score} / 10").first.wait_for()
    page.get_by_role("link", name="Submission #1").click()
    comment = page.get_by_placeholder("Type any comments here").first
    comment.fill("Clear and short.")
    with page.expect_response(lambda reply: reply.request.method == "PUT") as saving:
        comment.blur()
    assert saving.value.json()["manual_comment"] == "Clear and short."
    page.close()


@pytest.mark.parametrize("name", SCORES)
def test_a_student_has_no_formgrader(people, name):
    student, instructor = people[name], people["instructor"]
    assert instructor.http.get(f"{instructor.server}/formgrader/api/assignments").status_code == 200
    assert student.http.get(f"{student.server}/formgrader/api/assignments").status_code == 404
    student.page.get_by_role("menuitem", name="Nbgrader").click()
    expect(student.page.locator(".lm-Menu .lm-Menu-itemLabel:visible")).to_have_text(["Assignment List"])
    student.page.keyboard.press("Escape")


@pytest.mark.parametrize(("name", "other"), PAIRS)
def test_the_course_folder_is_private_even_in_an_open_home(people, week, name, other):
    instructor = people["instructor"]
    assert_private(instructor.home, instructor, people[name])
    paths = [
        COURSE / "seed.txt",
        COURSE / "gradebook.db",
        COURSE / "grades.csv",
        COURSE / "submitted" / other / CHAPTER / EXERCISES.name,
        COURSE / "autograded" / other / CHAPTER / EXERCISES.name,
        only((COURSE / "feedback" / other / CHAPTER).glob("*.html")),
    ]
    instructor.run("chmod 755 ~")
    try:
        people[name].run(f"ls {instructor.home}")
        for path in paths:
            assert_private(path, instructor, people[name])
    finally:
        instructor.run("chmod 700 ~")


def test_the_seed_is_on_no_command_line(people, week):
    assert people["instructor"].read(COURSE / "seed.txt").strip() == SEED
    commands = (people["student1"].home / "commands").read_bytes()
    assert b"batchlib\0grade\0" in commands
    assert SEED.encode() not in commands


@pytest.mark.parametrize(("name", "other"), PAIRS)
def test_the_others_hand_in_is_private_in_the_exchange(people, week, name, other):
    assert_private(EXCHANGE / "inbound", people["instructor"], people[name])
    hand_in = only((EXCHANGE / "inbound").glob(f"{other}+{CHAPTER}+*"))
    assert_private(hand_in / EXERCISES.name, people[other], people[name])


@pytest.mark.parametrize(("name", "other"), PAIRS)
def test_the_others_work_is_private_in_their_home(people, week, name, other):
    home = people[other].home
    submitted_copy = only((home / ".local/share/jupyter/nbgrader_cache").rglob(EXERCISES.name))
    for path in (home / "work" / EXERCISES, submitted_copy, fetched_feedback(people[other])):
        assert_private(path, people[other], people[name])


@pytest.mark.parametrize(("name", "other"), PAIRS)
def test_the_others_feedback_cannot_be_found_in_the_exchange(people, week, name, other):
    """A page there is guarded by its name alone, which nbgrader derives from a secret in the hand-in."""
    assert_private(EXCHANGE / "feedback", people["instructor"], people[name])
    in_exchange = only((EXCHANGE / "inbound").glob(f"{other}+{CHAPTER}+*/submission_secret.txt"))
    in_home = only(people[other].home.rglob(f"*+{CHAPTER}+*/submission_secret.txt"))
    for secret in (in_exchange, in_home):
        assert_private(secret, people[other], people[name])


def test_a_student_cannot_replace_the_exchange(people, week):
    status, output = people["student1"].attempt(f"mv {EXCHANGE} {EXCHANGE}.old")
    assert status != 0
    assert "Operation not permitted" in output


def test_a_hand_in_that_holds_a_link_is_not_collected(people, week):
    instructor, student, chapter = people["instructor"], people["student1"], "01_fill_wait"
    instructor.run(f"nbgrader release_assignment {chapter}")
    for name in SCORES:
        people[name].run(f"nbgrader submit {chapter}")
    hand_in = only((EXCHANGE / "inbound").glob(f"student1+{chapter}+*"))
    student.run(f"ln -s {COURSE / 'seed.txt'} {shlex.quote(str(hand_in))}/helper.py")

    assert "holds a link" in instructor.run(f"nbgrader collect {chapter}")
    assert not (COURSE / "submitted" / "student1" / chapter).exists()
    assert (COURSE / "submitted" / "student2" / chapter).exists()


def test_a_hand_in_under_anothers_name_is_not_collected_and_hides_nothing(people, week):
    instructor, chapter = people["instructor"], "03_size_or_timeout"
    instructor.run(f"nbgrader release_assignment {chapter}")
    people["student2"].run(f"nbgrader submit {chapter}")
    forged = shlex.quote(str(EXCHANGE / "inbound" / f"student2+{chapter}+2099-01-01 00:00:00.000000 UTC+x"))
    people["student1"].run(f"mkdir {forged} && touch {forged}/forged.ipynb")

    assert "was made by the account student1" in instructor.run(f"nbgrader collect {chapter} --update")
    assert only((COURSE / "submitted" / "student2" / chapter).glob("*.ipynb")).name == f"{chapter}_exercises.ipynb"


@pytest.mark.parametrize(("name", "other"), [*PAIRS, ("student1", "instructor"), ("student2", "instructor")])
def test_the_others_server_is_private(people, name, other):
    student, owner = people[name], people[other]
    behind_the_proxy = json.loads(owner.run("cat ~/.run/jpserver-*.json"))["url"].rstrip("/")
    for server in (owner.server, behind_the_proxy):
        assert owner.http.get(f"{server}/api/contents").status_code == 200
        assert student.http.get(f"{server}/api/contents").status_code == 403
    page = student.page.context.new_page()
    assert page.goto(f"{owner.server}/lab").status == 403
    page.close()


@pytest.mark.parametrize(("name", "other"), PAIRS)
def test_the_others_kernel_is_private(people, name, other):
    owner = people[other]
    kernel = owner.api("GET", "api/kernels")[0]  # The contents page has started one.
    connection = json.loads(owner.read(owner.home / ".run" / f"kernel-{kernel['id']}.json"))
    assert connection["transport"] == "ipc"
    command = f"stat {connection['ip']}-{connection['iopub_port']}"
    assert "socket" in owner.run(command)
    assert_denied(people[name], command)


def test_every_port_is_on_loopback(people):
    addresses = [each.laddr for each in psutil.net_connections("tcp") if each.status == psutil.CONN_LISTEN]
    assert {address.ip for address in addresses} == {"127.0.0.1"}
    assert {address.port for address in addresses} > HUB_PORTS
