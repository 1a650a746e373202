"""Rules: the lines of a policy that allow, deny or route an action."""
