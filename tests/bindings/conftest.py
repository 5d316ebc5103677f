import pytest
from interpreter import python_with_weir


@pytest.fixture
def python_command():
    return python_with_weir()
