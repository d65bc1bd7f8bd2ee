"""A JupyterHub for one class on one Linux machine. Copy it to /etc/jupyterhub/; docs/hub.md has the other steps."""

import os
import sysconfig

c = get_config()  # noqa: F821

INSTRUCTOR = "instructor"  # A Unix account.
STUDENTS = "students"  # A Unix group.
PROGRAMS = sysconfig.get_path("scripts")  # Of the environment that holds the hub, its proxy and batchlib.

# Only this machine can connect. Set up HTTPS before you change the first address, and leave the others.
c.JupyterHub.bind_url = "http://127.0.0.1:8000"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:8081"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:8001"
c.Spawner.ip = "127.0.0.1"
c.ConfigurableHTTPProxy.command = [os.path.join(PROGRAMS, "configurable-http-proxy")]

# People log in with their Unix passwords. Nobody is a hub admin, so nobody can open another's server.
c.JupyterHub.authenticator_class = "pam"
c.Authenticator.allowed_users = {INSTRUCTOR}
c.PAMAuthenticator.allowed_groups = {STUDENTS}
c.Authenticator.allow_existing_users = False  # Otherwise someone who has left the group could still log in.

c.Spawner.http_timeout = 120  # A whole class may log in at once.
c.Spawner.disable_user_config = True
c.Spawner.environment = {"PATH": os.pathsep.join([PROGRAMS, os.environ["PATH"]])}

# The shell runs this as the person who logs in, each time that their server starts.
START = """
chmod 700 "$HOME" || exit
{lay_out}
export JUPYTER_RUNTIME_DIR="$HOME/.run"  # The usual one is too long a path for the sockets of a long account name.
exec jupyterhub-singleuser "$@"
"""

EVERYONE = [
    "--KernelManager.transport=ipc",  # Any account can listen to a kernel that uses TCP.
    "--ServerApp.terminado_settings=shell_command=bash",  # A login shell would reset the PATH.
]
STUDENTS_ONLY = [
    "--ServerApp.jpserver_extensions=nbgrader.server_extensions.formgrader=False",
    "--ServerApp.contents_manager_class=workbook.learner.contents.WorkFolder",  # Fills in the contents page.
    "--WorkFolder.library=batchlib",
]


def choose_server(spawner):
    if spawner.user.name == INSTRUCTOR:
        lay_out = "test -d ~/course || batchlib teach ~/course"
        spawner.args = EVERYONE
    else:
        lay_out = "batchlib start ~/work --no-lab --no-solutions"
        spawner.args = EVERYONE + STUDENTS_ONLY
        spawner.notebook_dir = "~/work"
        spawner.default_url = "/lab/tree/notebooks/contents.ipynb"
    spawner.cmd = ["sh", "-c", START.format(lay_out=lay_out), "sh"]


c.Spawner.pre_spawn_hook = choose_server
