"""A pytest plugin that spares the suite work which no test needs."""

import gc


def pytest_collection_finish():
    # The app's tests otherwise spend a fifth of their time collecting garbage.
    gc.freeze()
    gc.set_threshold(50_000)
