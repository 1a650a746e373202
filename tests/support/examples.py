"""How many examples a slow property test runs."""

import os


def examples(in_ci):
    """A quarter as many, unless TEST_ALL_EXAMPLES is set, as it is by .ci/run."""
    return in_ci if os.environ.get("TEST_ALL_EXAMPLES") else max(1, in_ci // 4)
