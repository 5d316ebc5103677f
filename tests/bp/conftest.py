import pytest
from puppet import Puppet


@pytest.fixture
def writer(start):
    """writer(location) gives a live writer."""
    return lambda location: Puppet(start).order("open", location)


@pytest.fixture
def raw(weir):
    """raw(location, name, *flags) gives the bytes of every step and block of a variable."""
    return lambda *arguments: weir("dump", *arguments, "--raw", text=False).stdout
