import os

import pytest


def missing(reason):
    """Skip a test whose program is not installed. In CI nothing may be skipped, so fail."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
