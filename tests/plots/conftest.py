import pytest

from mfode import plots


@pytest.fixture(autouse=True)
def disable_pyplot():
    with plots.off_screen():
        yield
