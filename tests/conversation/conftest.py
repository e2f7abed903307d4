import pytest

from tests.conversation.providers import SHAPES


@pytest.fixture(params=SHAPES, scope="module")
def shape(request):
    return request.param


@pytest.fixture(scope="module")
def write(shape):
    return SHAPES[shape][0]


@pytest.fixture(scope="module")
def check(shape):
    return SHAPES[shape][1]
