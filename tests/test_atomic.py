import os
import stat

import pytest

from photoalign._atomic import replacing


def test_a_file_keeps_its_mode_and_its_links_and_the_draft_has_the_given_suffix(tmp_path):
    (target := tmp_path / ("螺" * 80)).write_text("old")
    target.chmod(0o640)
    (link := tmp_path / "mesh.ply").symlink_to(target)
    with replacing(link) as draft:
        draft.write_text("new")
        assert (draft.suffix, target.read_text()) == (".ply", "old")
    assert link.is_symlink() and target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640 and len(list(tmp_path.iterdir())) == 2


def test_an_interruption_leaves_the_old_file_alone(tmp_path):
    (path := tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_an_error_names_the_file_and_not_its_draft(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, replacing(path := tmp_path / "no" / "a.txt"):
        pass
    assert caught.value.filename == str(path)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with replacing(pipe) as draft:
        assert draft == pipe
    assert pipe.is_fifo()
