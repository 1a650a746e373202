"""`token_limits` in hitl.yaml."""

from engine.validation import KnownKeys


class Quotas(KnownKeys):
    pass
