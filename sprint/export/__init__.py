"""Schedules for GitHub Actions and Kubernetes, as text to install there."""
