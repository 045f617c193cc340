import pytest


@pytest.fixture(scope="session", params=["lattice", "blocks", "spectral"])
def method(request):
    return request.param
