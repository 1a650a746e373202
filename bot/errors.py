class OperatorError(Exception):
    """Something that the operator must put right. The message is one line and says how."""
