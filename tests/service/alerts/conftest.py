import contextlib

import pytest

from tests.service.farm.conftest import farm
from tests.support.webhooks import Webhook

__all__ = ["farm"]


@pytest.fixture
def new_hook():
    with contextlib.ExitStack() as hooks:
        yield lambda: hooks.enter_context(contextlib.closing(Webhook()))
