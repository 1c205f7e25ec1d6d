"""Verdicts on the images of a batch, against a gallery's classes at one moment."""

from typing import NamedTuple, get_args

from .._core.anomaly.inspector import Inspector
from .._core.batch import Batch
from .._core.snapshot import Snapshot
from .._types import Floats, Label
from ..matches import Match
from ..methods.local.samples import Looks
from ..methods.local.subject import is_surface
from ..methods.match_builder import MatchBuilder
from ..methods.protocol import Entry, Method, Setup
from .class_model import ClassModel, get_class_model
from .verdict import Overlay, Reason, Region, RegionKind, Verdict

_REASONS, _KINDS = get_args(Reason.__value__), get_args(RegionKind.__value__)


class Explained(NamedTuple):
    """The references under a probe's light, as planes of the canvas."""

    expected: Floats  # luma, in the probe's units
    excess: Floats  # the log of the probe over that, less what a slight shift explains
    attached: Floats  # 1 where the object faces away from the light
    lit: Floats  # 1 where the object is inspected and not in shadow
    visible: Floats  # 1 where it is inspected


class GalleryInspector:
    """Each class's model is fitted when a probe first needs it."""

    def __init__(
        self,
        entries: dict[Label, Entry],
        snapshot: Snapshot | None,
        builder: MatchBuilder,
        method: Method,
        setup: Setup,
    ) -> None:
        self._builder = builder
        self._entries, self._method, self._setup = list(entries.values()), method, setup
        self._labels, self._indexes = list(entries), {label: k for k, label in enumerate(entries)}
        flags = [method.registers and is_surface(entry.template) for entry in self._entries]
        self.compiled = Inspector(snapshot, builder.table, flags)

    def load_class(self, index: int) -> ClassModel:
        entry = self._entries[index]
        model = get_class_model(entry, self._method, self._setup)
        self.compiled.set_class(index, model.compiled, Looks.of(entry.kept()).tolerances.to_array())
        return model

    def inspect(
        self,
        batch: Batch,
        min_confidence: float,
        label: Label | None,
        match: Match | None,
        explain: bool = False,
    ) -> tuple[Verdict, Explained | None]:
        """Inspect the batch's first image, at `match` if that is given."""
        found = None
        if match is not None:
            index = self._indexes[match.candidates[0][0]]
            found = index, match.look, match.known, match.placement.matrix
        expected = -1 if label is None else self._indexes[label]
        reason, score, summaries, fields, judged, anomaly_map, warp, planes = (
            self.compiled.inspect_image(
                batch, self._labels, min_confidence, expected, found, self.load_class, explain
            )
        )
        regions = tuple(
            Region(
                (each["top"], each["left"], each["height"], each["width"]),
                each["area"],
                _KINDS[each["kind"]],
                each["score"],
                mask,
                batch.size,
            )
            for each, mask in summaries
        )
        if match is None:
            assert fields is not None
            matches = self._builder.build_matches([fields], batch.size)
            (match,) = self._builder.measure_visibility(matches, batch)
        class_index, view_index, nearest = judged
        view = self._entries[class_index].inspection_model.views[view_index]
        verdict = Verdict(
            _REASONS[reason],
            score,
            regions,
            match,
            anomaly_map,
            Overlay(warp, batch.size),
            view.fitted.references[nearest],
        )
        return verdict, planes and Explained(*planes)
