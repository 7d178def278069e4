"""Cron expressions, and the schedulers that fire them."""
