import pytest

from tests.support.real_farm import RealFarm


@pytest.fixture
def farm(queue):
    real = RealFarm(queue)
    yield real
    for name in real.workers:
        real.said(name)
