"""Telling the person: notifications of inbox messages, and a heartbeat for a monitor outside."""
