"""Any shell command as the agent. Only its exit status speaks for it."""

from datetime import datetime

from sprint.agents.description import Description
from sprint.agents.protocol import Agent, Brief, Launch, Verdict, VerdictKind
from sprint.system.process import Exit, shell
from sprint.system.text import one_line

_NOT_NOW = 75  # EX_TEMPFAIL
_CANNOT_RUN = (126, 127)


class ShellCommand(Agent):
    payer = "whatever the command itself logs in to"

    def launch(self, brief: Brief) -> Launch:
        argv = [*shell(self.profile.command), "sh", *self.profile.args]
        return Launch(argv, {"SPRINT_MODEL": self.profile.model} if self.profile.model else {})

    def read(self, output: bytes) -> None:
        if last_line := output[-400:].strip().rpartition(b"\n")[2]:
            self.progress.action = last_line.decode(errors="replace")

    def judge(self, ending: Exit, stderr: str, now: datetime) -> Verdict:
        last_words = one_line(stderr.strip().rpartition("\n")[2], 200)
        reason = f"the agent {ending}{last_words and ': '}{last_words}"
        if ending.ok:
            return Verdict(VerdictKind.DONE)
        if ending.status == _NOT_NOW and not ending.stopped:
            return Verdict(VerdictKind.LIMIT, f"not now: {reason}")
        if ending.status not in _CANNOT_RUN:
            return Verdict(VerdictKind.FAILED, reason)
        hint = "; it runs in a workspace, which has only committed files" * ("./" in last_words)
        return Verdict(VerdictKind.PROGRAM, reason + hint)


DESCRIPTION = Description(
    "a shell command", "", ShellCommand, default_permissions="run any command"
)
