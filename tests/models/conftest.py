import pytest


@pytest.fixture(scope="session")
def qapp_args():
    return ["PrioQ", "-platform", "offscreen"]
