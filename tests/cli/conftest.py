from types import SimpleNamespace

import pytest

from photoalign.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    monkeypatch.chdir(tmp_path)
    return run
