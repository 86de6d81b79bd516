import pytest

from pytest_clmem.cli import main


@pytest.fixture
def clmem(capsys):
    """Runs the command in this process, and gives its exit status, output and errors."""

    def call(*arguments):
        return main(list(map(str, arguments))), *capsys.readouterr()

    return call
