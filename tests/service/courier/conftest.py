import contextlib

import pytest

from tests.support.far_guest import FarGuest


@pytest.fixture
def artist(queue):
    with contextlib.closing(FarGuest(queue)) as guest:
        yield guest
