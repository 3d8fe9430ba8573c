"""Alerts: noticing what happened, and posting it to webhooks."""
