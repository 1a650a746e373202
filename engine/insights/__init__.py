"""What the history says about a policy: its figures, and the rules that it suggests."""
