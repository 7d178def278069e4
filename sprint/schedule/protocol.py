"""What sprint asks of an operating system's scheduler."""

from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Job:
    id: str
    expression: str
    argv: tuple[str, ...]  # begins with an absolute path
    env: dict[str, str]  # never a secret


class Scheduler(Protocol):
    def install(self, job: Job) -> None:
        """Add the job or replace the one with its ID. Nothing else changes."""

    def remove(self, job_id: str) -> bool:
        """Remove the job, and say whether it was there."""

    def has(self, job_id: str) -> bool: ...

    def programs(self) -> list[str]:
        """What a job needs on its PATH in order to remove itself."""

    def environment(self) -> dict[str, str]:
        """The bare environment that jobs start in."""

    def trouble(self) -> str:
        """Why an installed job would not fire, if there is a reason."""
