"""One result for each object that passes the camera."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..gallery import Gallery
from ..images import ChannelOrder, ImageLike, Transfer
from ..inspection import Verdict
from ..matches import Match
from .tracker import MAX_MISSED_FRAMES, EndedTrack, Tracker, View


@dataclass(frozen=True)
class Track:
    """One object, from all the frames that show it.

    Attributes
    ----------
    track_id
        From 1, in the order in which the tracks end.
    first_frame, last_frame
        The indexes of the first and the last frame in which it was found.
    frame_index
        That of the frame which `match` and `verdict` describe.
    match
        Its most central whole view, or with a verdict the view that gave it.
    verdict
        The one of median score among its whole views, or None without `inspect`.
    """

    track_id: int
    first_frame: int
    last_frame: int
    frame_index: int
    match: Match
    verdict: Verdict | None


def track_objects(
    gallery: Gallery,
    frames: Iterable[ImageLike],
    *,
    inspect: bool = False,
    max_missed_frames: int = MAX_MISSED_FRAMES,
    ambient: ImageLike | None = None,
    transfer: Transfer | None = None,
    channel_order: ChannelOrder = "rgb",
) -> Iterator[Track]:
    """Yield each object that `find` sees in consecutive frames, once, as soon as it has left.

    Parameters
    ----------
    gallery
        Of the method "local".
    frames
        Images in the order of their capture. They are read one at a time, and may never end.
    inspect
        Give each track a verdict.
    max_missed_frames
        The consecutive frames in which an object may go unseen and remain the same one.
    ambient, transfer, channel_order
        As for `Gallery.enroll`.

    Examples
    --------
    >>> part = pa.synthetic.relief((48, 48)).render([0.3, 0.0, 1.0])
    >>> gallery = pa.Gallery(scale=1)
    >>> gallery.enroll("part", part)
    >>> belt = np.pad(part, [(8, 8), (120, 120)], constant_values=part.mean())
    >>> frames = [belt[:, left : left + 120] for left in range(0, 168, 16)]
    >>> [(track.track_id, track.match.label) for track in pa.track_objects(gallery, frames)]
    [(1, 'part')]
    """
    tracker: Tracker[ImageLike | None] = Tracker(max_missed_frames)

    def inspect_view(view: View[ImageLike | None]) -> Verdict:
        assert view.frame is not None
        return gallery.inspect(
            view.frame,
            match=view.match,
            ambient=ambient,
            transfer=transfer,
            channel_order=channel_order,
        )

    def build_track(ended: EndedTrack[ImageLike | None]) -> Track:
        view, verdict = judge_track(ended, inspect_view) if inspect else (ended.views[0], None)
        frame_range = ended.first_frame, ended.last_frame
        return Track(ended.track_id, *frame_range, view.frame_index, view.match, verdict)

    for frame in frames:
        if tracker.can_skip_frame:
            tracker.skip_frame()
            continue
        matches = gallery.find(
            frame, ambient=ambient, transfer=transfer, channel_order=channel_order
        )
        kept = frame if inspect and matches else None
        if isinstance(kept, np.ndarray):  # a camera's driver may reuse the buffer
            kept = kept.copy()
        yield from map(build_track, tracker.add_frame(matches, kept))
    yield from map(build_track, tracker.finish())


def judge_track[T](
    track: EndedTrack[T], inspect_view: Callable[[View[T]], Verdict]
) -> tuple[View[T], Verdict]:
    """Return the view of median score and its verdict. Of two middle views the worse one counts.

    A glint or a blurred frame then fails no part. An object without a whole view is unreadable.
    """
    if not (first := track.views[0]).is_whole:
        verdict = inspect_view(first)
        score = verdict.score + 1.001 * (verdict.reason in ("sound", "defect"))
        return first, replace(verdict, reason="unreadable", score=score)
    judged = [(view, inspect_view(view)) for view in track.views]
    readable = [each for each in judged if each[1].reason != "unreadable"] or judged
    return sorted(readable, key=lambda each: each[1].score)[len(readable) // 2]
