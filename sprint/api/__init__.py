"""The operations that the front ends share, with a module for each subject.

They take a `Handle` and plain data, and return plain data. Only `Sprint` is public.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sprint.api.public import Sprint as Sprint
else:

    def __getattr__(name: str) -> object:
        """Import `Sprint` on first use, since it loads subjects that a command may not need."""
        if name != "Sprint":
            raise AttributeError(f"module 'sprint.api' has no attribute {name!r}")
        from sprint.api.public import Sprint

        return Sprint
