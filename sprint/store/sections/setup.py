"""What `sprint init` chose: the branch, the remote and the checkout."""

from pathlib import Path

from msgspec import Struct

from sprint.store.sections.section import Section


class Setup(Struct, frozen=True):
    branch: str = ""
    remote: str = ""
    home: str = ""  # the checkout that the sprint was set up in
    settings: bytes = b""  # the last valid `sprint.toml`
    settings_blob: str = ""  # the branch's committed version when that copy was taken

    @property
    def ref(self) -> str:
        """The branch that work lands on."""
        if self.remote:
            return f"refs/remotes/{self.remote}/{self.branch}"
        return f"refs/heads/{self.branch}"


class SetupSection(Section[Setup]):
    fields = Setup

    def choose(self, branch: str, remote: str, home: Path) -> None:
        self._set(branch=branch, remote=remote, home=str(home))

    def keep_settings(self, data: bytes, committed_blob: str) -> None:
        self._set(settings=data, settings_blob=committed_blob)
