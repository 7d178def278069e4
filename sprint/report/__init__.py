"""Status, the history of past firings, and the problems found in that history."""
