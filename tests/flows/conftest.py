import pytest

from tests.support.lab import Lab


@pytest.fixture
def lab(tmp_path):
    return Lab.make(tmp_path)
