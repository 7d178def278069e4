"""The kinds of message in the inbox, which `notify.kinds` chooses from."""

from enum import StrEnum


class MessageKind(StrEnum):
    ALL_CLEAR = "all-clear"
    STALLED = "stalled"
    PARKED = "parked"
    QUESTION = "question"
    HOLD = "hold"
    ERROR = "error"
    SCHEDULE_ENDED = "schedule-ended"
    WATCHER = "watcher"
    WATCHER_ERROR = "watcher-error"
    WATCHER_EXPIRED = "watcher-expired"
    MONITOR = "monitor"
    REMINDER = "reminder"
    RESULT = "result"
    FAILED = "failed"
    LOOP_PAUSED = "loop-paused"
    PULL_REQUEST = "pull-request"
    WARNING = "warning"
    FOLLOWUP = "followup"
    FALLBACK = "fallback"
    SCHEDULED = "scheduled"
    LOOP_ENDED = "loop-ended"
