"""Following the gallery file, which other programs may change while a stream runs."""

from collections.abc import Callable
from pathlib import Path

from ..console import remark, wording_of
from .question import Question
from .snapshots import stat_version


class QuestionCache:
    """A command's question, for the gallery as it was last saved."""

    def __init__(self, gallery_file: Path, load_question: Callable[[], Question]) -> None:
        self._gallery_file, self._load_question = gallery_file, load_question
        # Read before the load, so that a save during the load causes another.
        self._version = stat_version(gallery_file)
        self.question = self._load()
        self.error: str | None = None  # why the saved gallery cannot answer `question` any longer

    def reload_if_changed(self) -> bool:
        """Return whether `question` is a new one."""
        version = stat_version(self._gallery_file)
        if version == self._version:
            return False
        self._version = version
        try:
            self.question = self._load()
            self.question.prepare()
        except (ValueError, OSError) as error:
            self.error = wording_of(error)
            if isinstance(error, OSError):  # a lock or an I/O error may pass without a change
                self._version = None
        else:
            self.error = None
            remark(f"reloaded {self._gallery_file}")
        return self.error is None

    def _load(self) -> Question:
        question = self._load_question()
        question.gallery._snapshot()  # raises for an empty gallery
        return question
