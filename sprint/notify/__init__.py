"""Notifications of inbox messages, and a heartbeat for an external monitoring service."""
