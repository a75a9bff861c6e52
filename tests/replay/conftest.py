import pytest

from support.noisy_model import NoisyModel


@pytest.fixture
def model():
    with NoisyModel() as server:
        yield server
