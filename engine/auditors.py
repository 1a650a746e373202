"""`auditors` in hitl.yaml: people who see everything and decide nothing."""

from engine.policy import People

Auditors = People
