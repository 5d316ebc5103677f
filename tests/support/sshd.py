"""A real sshd on loopback, with keys, settings and a port of its own."""

import contextlib
import os
import pwd
import shutil
import socket
import tempfile
from pathlib import Path

from processes import Background, require, run

SERVER = """\
ListenAddress 127.0.0.1:{port}
HostKey "{folder}/host"
AuthorizedKeysFile "{folder}/user.pub"
AllowUsers {user}
AuthenticationMethods publickey
PidFile none
StrictModes no
UsePAM no
PermitUserRC no
DisableForwarding {no_forwarding}
PermitOpen 127.0.0.1:*
MaxStartups 200
SetEnv "HOME={folder}"
AcceptEnv WEIR_* *SAN_OPTIONS
"""

CLIENT = """\
HostName 127.0.0.1
Port {port}
User {user}
IdentityFile "{folder}/user"
IdentitiesOnly yes
IdentityAgent none
HostKeyAlias test
UserKnownHostsFile "{folder}/known"
GlobalKnownHostsFile /dev/null
StrictHostKeyChecking yes
KexAlgorithms curve25519-sha256
SendEnv WEIR_* *SAN_OPTIONS
LogLevel ERROR
"""


@contextlib.contextmanager
def sshd(forwarding=False, within=()):
    """Gives the words of an ssh command that takes every host name to this server.

    The caller's WEIR_ variables and sanitizer options go along. $HOME is an empty folder, so that
    the user's own shell files are not read. With `forwarding` it forwards ports of loopback.
    `within` is a command that executes the server, such as in a namespace.
    """
    program = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")
    require(program and shutil.which("ssh"), "openssh-server and openssh-client")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", mode=0o755, exist_ok=True)  # as its service would have

    with tempfile.TemporaryDirectory() as name, socket.socket() as holder:
        # Bound but not listening, this keeps the port for sshd, which sets the same option.
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        folder = Path(name)
        user = pwd.getpwuid(os.geteuid()).pw_name
        values = {"folder": folder, "port": holder.getsockname()[1], "user": user}
        values["no_forwarding"] = "no" if forwarding else "yes"
        for key in "host", "user":
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key)
        (folder / "known").write_text("test " + (folder / "host.pub").read_text())
        (folder / "server").write_text(SERVER.format(**values))
        (folder / "client").write_text(CLIENT.format(**values))

        server = Background([*within, program, "-D", "-e", "-f", folder / "server"])
        try:
            server.wait_for("Server listening")
            server.stderr.close()  # or its log would fill the pipe; sshd ignores SIGPIPE
            yield ["ssh", "-F", str(folder / "client")]
        finally:
            server.end()
