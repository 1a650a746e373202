"""A pytest plugin that keeps the garbage collector from walking the imported libraries again and again.

With Python's defaults, that takes about a sixth of the suite's CPU time.
"""

import gc

# The same thresholds as the server's. They are set on import, so that they cover the other imports too.
gc.set_threshold(100_000, 20, 100)


def pytest_collection_finish():
    gc.freeze()


def pytest_sessionfinish():
    # Some tests import large libraries themselves, which the collections at exit would walk several times.
    # Collect first, so that pytest still reports exceptions in the destructors of what the tests left.
    gc.collect()
    gc.freeze()
