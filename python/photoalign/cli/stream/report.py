"""One web page of a stream: its statistics and thumbnails. It needs no network and no script."""

import base64
import io
import threading
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple

from ..._atomic import replacing
from ..._wording import counted
from ..console import plain
from ..records import Record
from .question import Answer, Draw, Question
from .score_chart import ScoreChart

# Of each kind. The page then stays under about 50 MB, and a stream's memory stops growing.
MOST_SHOWN = 1000
_SIDE = 400  # of a thumbnail, in pixels
_REFRESH = '<meta http-equiv="refresh" content="10">'


class Card(NamedTuple):
    name: str
    caption: str
    thumbnail: bytes | None
    time: datetime
    failure: float = 0


@dataclass
class _Section:
    heading: str
    style: str
    count: int = 0
    cards: list[Card] = field(default_factory=list)

    def add(self, card: Card) -> None:
        self.count += 1
        if len(self.cards) < MOST_SHOWN:
            self.cards.append(card)


class Report:
    """One thread may write it while another adds to it. `noun` is what an answer is about."""

    def __init__(self, question: Question, gallery_file: Path, noun: str) -> None:
        self._title = f"photoalign {question.name}: {gallery_file.name}"
        self._gallery_file, self._noun = gallery_file.absolute(), noun
        failed, fine = question.outcomes
        self._failed, self._fine = _Section(failed, "failed"), _Section(fine, "fine")
        self._errors = _Section("not answered", "error")
        self._rejects: Counter[str] = Counter()
        self._chart, self._start_time = ScoreChart(), _get_time()
        self._chart_start: datetime | None = None  # None while the chart follows videos' time
        self._video_offset = self._video_time = 0.0
        self._video_file: str | None = None
        self._galleries: list[tuple[str, str]] = []
        self._notices: list[str] = []
        self._lock = threading.RLock()
        self.change_count = 0
        self.add_gallery(question)

    def thumbnail(self, answer: Answer, draw: Draw) -> bytes | None:
        """None once there is no room for it. Any thread may call this."""
        if self._section(answer).count >= MOST_SHOWN:
            return None
        draw(_SIDE).save(jpeg := io.BytesIO(), "jpeg", quality=80, subsampling="4:4:4")
        return jpeg.getvalue()

    def add(self, name: str, origin: Record, answer: Answer, thumbnail: bytes | None) -> None:
        card = Card(name, answer.caption, thumbnail, _get_time(), answer.failure or 0)
        with self._lock:
            seconds = self._advance_clock(origin, card.time)
            self._section(answer).add(card)
            self._rejects.update(answer.reject_reasons)
            for record in answer.records:
                if (score := record.get(self._axis.field)) is not None:
                    has_failed = not record.get("passed", record.get("known", True))
                    self._chart.add_point(seconds, score / self._axis.maximum, has_failed)
            self.change_count += 1

    def add_error(self, name: str, message: str) -> None:
        with self._lock:
            self._errors.add(Card(name, message, None, _get_time()))
            self.change_count += 1

    def add_notice(self, message: str) -> None:
        with self._lock:
            self._notices.append(message)
            self.change_count += 1

    def add_gallery(self, question: Question) -> None:
        """Record the gallery that answers from now on."""
        gallery = question.gallery
        description = (
            f"{gallery.revision}, since {_format_time(_get_time())}: "
            f"{counted(len(gallery), 'class', 'classes')}, {gallery.method.name}, "
            f"{gallery.placement}, min_confidence {gallery.min_confidence:.3g}"
            + ", calibrated camera"
            * (gallery.camera is not None)
        )
        with self._lock:
            self._axis = question.score_axis
            identity = "Identity", str(gallery.identity)
            self._galleries += [identity] * (identity not in self._galleries)
            self._galleries.append(("Revision", description))
            self.change_count += 1

    def write(self, path: Path, is_running: bool = False) -> None:
        with self._lock:
            sections = [
                _Section(each.heading, each.style, each.count, list(each.cards))
                for each in (self._failed, self._errors, self._fine)
                if each.count
            ]
            overview = self._render_overview(is_running)
        total = counted(sum(each.count for each in sections), self._noun)
        page = Template((files(__package__) / "report.html").read_text("utf-8")).substitute(
            refresh=_REFRESH * is_running,
            title=_text(self._title),
            summary=", ".join([total, *(f"{each.count:,} {each.heading}" for each in sections)]),
            overview=overview,
            sections="\n".join(map(_section_of_page, sections)),
        )
        with replacing(path) as draft:
            draft.write_text(page, "utf-8")

    def _section(self, answer: Answer) -> _Section:
        return self._fine if answer.failure is None else self._failed

    def _advance_clock(self, origin: Record, now: datetime) -> float:
        """Return the chart's seconds. If the first answer is of a video, videos lie end to end."""
        if origin.get("time") is None and not self._failed.count + self._fine.count:
            self._chart_start = now
        if self._chart_start is not None:
            return (now - self._chart_start).total_seconds()
        if origin["file"] != self._video_file:
            self._video_file, self._video_offset = origin["file"], self._video_time
        self._video_time = self._video_offset + (origin.get("time") or 0)
        return self._video_time

    def _format_tick(self, seconds: float) -> str:
        if self._chart_start is None:
            return f"{seconds:.1f} s"
        return f"{self._chart_start + timedelta(seconds=seconds):%H:%M:%S}"

    def _render_overview(self, is_running: bool) -> str:
        facts = [
            ("Started", _format_time(self._start_time)),
            ("Running; updated" if is_running else "Ended", _format_time(_get_time())),
            ("Gallery", str(self._gallery_file)),
            *self._galleries,
        ]
        rows = "".join(f"<dt>{name}</dt><dd>{_text(value)}</dd>" for name, value in facts)
        parts = [f'<p class="notice">{_text(notice)}</p>' for notice in self._notices]
        parts.append(f"<dl>{rows}</dl>")
        if self._rejects:
            total = self._rejects.total()
            rows = "".join(
                f"<tr><th>{_text(reason)}<td>{count:,}<td>{count / total:.0%}"
                f'<td><hr style="width:{100 * count / total:.1f}%">'
                for reason, count in self._rejects.most_common()
            )
            parts.append(
                f"<h2>Rejects by reason <small>{total:,}</small></h2><table>{rows}</table>"
            )
        if chart := self._chart.render_svg(self._axis, self._format_tick):
            parts.append(f"<h2>{self._axis.field.capitalize()} over time</h2>{chart}")
        return "\n".join(parts)


def _get_time() -> datetime:
    return datetime.now().astimezone()


def _format_time(time: datetime) -> str:
    return time.isoformat(" ", "seconds")


def _text(value: str) -> str:
    return escape(plain(value))


def _section_of_page(section: _Section) -> str:
    shown = f"the first {MOST_SHOWN:,} of " if section.count > len(section.cards) else ""
    heading = f"<h2>{section.heading.capitalize()} <small>{shown}{section.count:,}</small></h2>"
    cards = "\n".join(map(_figure, sorted(section.cards, key=lambda card: -card.failure)))
    return f'<section class="{section.style}">{heading}<div>\n{cards}\n</div></section>'


def _figure(card: Card) -> str:
    image = ""
    if card.thumbnail:
        image = (
            f'<img alt="" src="data:image/jpeg;base64,{base64.b64encode(card.thumbnail).decode()}">'
        )
    time = f'<time datetime="{_format_time(card.time)}">{card.time:%H:%M:%S}</time>'
    caption = f"<b>{_text(card.caption)}</b>{time}<span>{_text(card.name)}</span>"
    return f"<figure>{image}<figcaption>{caption}</figcaption></figure>"
