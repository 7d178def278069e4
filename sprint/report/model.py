"""Which findings fail `sprint report --check`."""

from sprint.results import FindingKind

FAILING = (
    FindingKind.DUPLICATE_ITEM,
    FindingKind.DUPLICATE_FIRING,
    FindingKind.DUPLICATE_PATCH,
    FindingKind.REPEATED_ALL_CLEAR,
)
