"""Mail watchers against Dovecot, on the machine's loopback."""

import sys

import pytest

from tests.integration import needs
from tests.integration.machine_init import HOME, UID, USER
from tests.integration.projects import BUILD_COMMAND, buildable
from tests.support.repo import wait_until

pytestmark = pytest.mark.integration

PASSWORD = 'corr"ect-horse'
DOVECOT = f"""
protocols = imap
listen = 127.0.0.1
base_dir = /run/dovecot-test
state_dir = /run/dovecot-test
log_path = /run/dovecot-test.log
ssl = no
disable_plaintext_auth = no
auth_failure_delay = 0
default_login_user = nobody
default_internal_user = {USER}
default_internal_group = {USER}
mail_location = maildir:~/Maildir
passdb {{
  driver = passwd-file
  args = {HOME}/mail-users
}}
userdb {{
  driver = static
  args = uid={UID} gid={UID} home={HOME}
}}
"""
APPEND = """
import imaplib, sys, time
server = imaplib.IMAP4("127.0.0.1")
server.login("me@example.invalid", sys.argv[1])
server.append("INBOX", None, time.time() - int(sys.argv[2]), sys.stdin.buffer.read())
"""


@pytest.fixture
def deliver(machine):
    machine.write("dovecot.conf", DOVECOT)
    machine.write("mail-users", f"me@example.invalid:{{PLAIN}}{PASSWORD}\n")
    machine.spawn(needs.program("dovecot"), "-F", "-c", HOME / "dovecot.conf", root=True)
    wait_until(machine.path("/run/dovecot-test/master.pid").exists)

    def send(sender, subject, age=0):
        mail = f"From: {sender}\r\nSubject: {subject}\r\n\r\nHello\r\n"
        machine.run(sys.executable, "-c", APPEND, PASSWORD, age, stdin=mail)

    return send


def test_only_new_mail_from_the_sender_fires_and_the_password_is_stored_nowhere(machine, deliver):
    project = buildable(machine, "one")
    project.configure(agent_command=BUILD_COMMAND, scheduler="serve")
    deliver("ann@example.invalid", "An old one", age=3600)
    machine.write("password", "wrong\n")
    account = ("--imap", "imap://me%40example.invalid@127.0.0.1")
    query = ("--query", 'FROM "ann"', "--password-command", "cat ~/password")
    project.sprint("watch", "add", "--title", "Reply", "--kind", "gmail_search", *account, *query)

    def sweep():
        project.sprint("watch", "sweep", "--all")
        return project.messages("watcher")

    assert sweep() == [] and "Authentication failed" in project.messages("watcher-error")[0]
    machine.write("password", f"{PASSWORD}\n")
    deliver("me@example.invalid", "To ann")
    assert sweep() == [] and project.json("watch", "list")["watchers"][0]["error"] == ""
    deliver("ann@example.invalid", "=?utf-8?q?Caf=C3=A9?=")
    assert sweep() == sweep() == ["Reply: From: ann@example.invalid Subject: Café"]

    assert not [mail for mail in machine.path("Maildir/cur").iterdir() if mail.name.endswith("S")]
    stored = [file for file in machine.path(project.root).rglob("*") if file.is_file()]
    assert not [file for file in stored if b"ect-horse" in file.read_bytes()]
