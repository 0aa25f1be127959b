"""Running `cefito` as a user does, within the test's process."""

import sys
from dataclasses import dataclass

import pytest


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def cefito(monkeypatch, capsys):
    from cefito_core.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["cefito", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Result(stopped.value.code, *capsys.readouterr())

    return run
