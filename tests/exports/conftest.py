import pytest

from tests.pages.outlooks import HOSTILE, outlook_of, renamed


@pytest.fixture(scope="session")
def explained(river_model, river):
    return outlook_of(river_model, river, drivers=True)


@pytest.fixture(scope="session")
def hostile(river_model, river):
    return outlook_of(river_model, renamed(river, HOSTILE))
