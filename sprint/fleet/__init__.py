"""Schedules that live elsewhere: exports for cloud schedulers, and a fleet on Temporal."""
