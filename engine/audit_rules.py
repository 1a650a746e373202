"""`audit` in hitl.yaml."""

from engine.validation import KnownKeys


class AuditRules(KnownKeys):
    pass
