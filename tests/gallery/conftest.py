import pytest

from photoalign.gallery import loading
from scenes import gallery_of


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "my #1 gallery?.é"
    gallery_of(3).save(path)
    return path


@pytest.fixture
def large(monkeypatch):
    """Every file is treated as one whose pictures are fetched on demand."""
    monkeypatch.setattr(loading, "READ_WHOLE", 0)


@pytest.fixture(params=["whole", "on demand"])
def reading(request):
    if request.param == "on demand":
        request.getfixturevalue("large")
