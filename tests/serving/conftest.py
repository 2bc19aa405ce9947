import pytest

from tests.serving.in_process import ingress


@pytest.fixture(scope="session")
def api(river_model, river_frames):
    with ingress(river_model, list(river_frames)) as client:
        yield client
