"""The one way in and the one way out that identify, find and inspect share."""

from .options import Files, MaxMissedFrames, Out, ReportFile, TrackOption, Watch
from .question import Answer, Draw, FindingQuestion, Frame, Question
from .score_chart import ScoreAxis
from .serving import Stream

__all__ = [
    "Answer", "Draw", "Files", "FindingQuestion", "Frame", "MaxMissedFrames", "Out", "Question",
    "ReportFile", "ScoreAxis", "Stream", "TrackOption", "Watch",
]  # fmt: skip
