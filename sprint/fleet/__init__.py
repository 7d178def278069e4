"""Many machines on one backlog, coordinated by Temporal."""
