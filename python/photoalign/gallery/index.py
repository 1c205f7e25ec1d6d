"""A gallery at one moment: what probes are put to. It never changes, so threads may share it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._core.batch import Batch
from .._types import Floats, Label, Mask, Size
from .._wording import in_words
from ..images import Images
from ..matches import Match
from ..methods.intake import check_shape, same_shape
from ..methods.match_builder import MatchBuilder
from ..methods.protocol import Entry, Method, Scorer, Setup
lazy from .._core.anomaly.inspector import Inspector
lazy from ..explanation import Explanation, explain
lazy from ..inspection import ClassModel, GalleryInspector, Verdict, get_class_model

_SECONDS_TO_INSPECT = 0.01
_SECONDS_TO_FIND = 0.1


@dataclass(frozen=True, eq=False)
class Index:
    scorer: Scorer
    labels: list[Label]
    entries: dict[Label, Entry]
    method: Method
    setup: Setup
    builder: MatchBuilder

    @classmethod
    def of(cls, entries: dict[Label, Entry], method: Method, setup: Setup) -> Index:
        scorer = method.pool(list(entries.values()), setup)
        builder = MatchBuilder(entries, setup.frame)
        return cls(scorer, list(entries), dict(entries), method, setup, builder)

    def scores(self, probes: Images) -> Floats:
        scores = np.empty((len(probes), len(self.labels)), np.float32)

        def fill(batch: Batch, first: int) -> None:
            self._match(probes, batch, first, 0, False, scores[first : first + len(batch)])

        probes.each(fill, seconds_each=self.scorer.seconds, threads=self.setup.threads)
        return scores

    def identify(
        self,
        probes: Images,
        min_confidence: float,
        prune: bool,
        strict: bool,
        precise: bool,
        on_error: Callable[[int, ValueError], object] | None,
    ) -> list[Match]:
        def answer(batch: Batch, first: int) -> list[Match]:
            matches = self._match(
                probes, batch, first, min_confidence, prune, precise=precise or strict
            )
            for i, match in enumerate(matches if strict else ()):
                if match.known and not self.inspector.inspect(batch[i], 0, None, match)[0].passed:
                    matches[i] = replace(match, known=False, label=None)
            return matches

        seconds = self.scorer.seconds + strict * _SECONDS_TO_INSPECT
        runs = probes.each(
            answer, seconds_each=seconds, threads=self.setup.threads, on_error=on_error
        )
        return runs[0] if len(runs) == 1 else [match for run in runs for match in run]

    def find(
        self, probe: Images, min_confidence: float, labels: list[Label] | None, within: Mask | None
    ) -> list[Match]:
        snapshot = self.scorer.snapshot
        if snapshot is None or not self.method.registers:
            raise ValueError(f"the method {self.method.name!r} cannot find objects; use local")

        def answer(batch: Batch, first: int) -> list[Match]:
            if within is not None and not same_shape(within.shape, batch.size):
                raise ValueError(
                    f"within is {in_words(within.shape)} but the image is {in_words(batch.size)}; "
                    "they must have one shape"
                )
            rows = snapshot.find_all(batch, self.labels, min_confidence)
            matches = self.builder.build_matches(rows, batch.size)
            return [
                match
                for match in self.builder.measure_visibility(matches, batch)
                if (
                    labels is None
                    or any(each in labels for each in (match.label, *match.ambiguous))
                )
                and (within is None or _lies_on(within, match, batch.size))
            ]

        return probe.each(answer, seconds_each=_SECONDS_TO_FIND, threads=self.setup.threads)[0]

    def explain(self, probe: Images, min_confidence: float, label: Label | None) -> Explanation:
        def answer(batch: Batch, first: int) -> Explanation:
            self._check_shape(probe, batch, first)
            verdict, planes = self.inspector.inspect(batch, min_confidence, None, None, True)
            match = verdict.match
            explained = match.candidates[0][0] if label is None else label
            if explained != match.candidates[0][0]:
                found = self._locate_class(batch, match, explained)
                verdict, planes = self.inspector.inspect(batch, min_confidence, None, found, True)
            assert planes is not None
            own = self.scorer.reproduction(batch, self.entries[explained])
            return explain(batch, match, explained, verdict, planes, own)

        if not self.method.explains:
            raise ValueError(f"the method {self.method.name!r} cannot explain; use local or ransac")
        return probe.each(answer, seconds_each=self.scorer.seconds, threads=self.setup.threads)[0]

    def inspect(
        self, probes: Images, min_confidence: float, label: Label | None, found: Match | None
    ) -> list[Verdict]:
        def inspect_batch(batch: Batch, first: int) -> list[Verdict]:
            matches: Sequence[Match | None] = [found] * len(batch)
            if found is None and self.scorer.snapshot is None:
                matches = self._match(probes, batch, first, min_confidence, True)
            elif found is None:
                self._check_shape(probes, batch, first)
            return [
                self.inspector.inspect(batch[index], min_confidence, label, match)[0]
                for index, match in enumerate(matches)
            ]

        seconds = self.scorer.seconds + _SECONDS_TO_INSPECT
        runs = probes.each(inspect_batch, seconds_each=seconds, threads=self.setup.threads)
        return [verdict for run in runs for verdict in run]

    @cached_property
    def inspector(self) -> GalleryInspector:
        snapshot = self.scorer.snapshot
        return GalleryInspector(self.entries, snapshot, self.builder, self.method, self.setup)

    def get_class_model(self, label: Label) -> ClassModel:
        return get_class_model(self.entries[label], self.method, self.setup)

    def load_inspector(self) -> Inspector:
        """With every class's model, for callers who cannot stop to fit one."""
        for index in range(len(self.labels)):
            self.inspector.load_class(index)
        return self.inspector.compiled

    def _check_shape(self, probes: Images, batch: Batch, first: int) -> None:
        frame = self.setup.frame
        if batch.size != frame and self.setup.placement != "free":
            advice = 'crop it, or use placement="free" with the method "local"'
            check_shape(probes, first, batch.size, frame, advice)

    def _match(
        self,
        probes: Images,
        batch: Batch,
        first: int,
        min_confidence: float,
        prune: bool,
        scores: Floats | None = None,
        precise: bool = False,
    ) -> list[Match]:
        self._check_shape(probes, batch, first)
        if scores is None:
            scores = np.empty((1, len(self.labels)), np.float32)
        query = batch, self.labels, min_confidence, scores, prune
        if not precise or self.scorer.snapshot is None:
            return self.builder.build_matches(self.scorer.match(*query), batch.size)
        rows = self.scorer.snapshot.match(*query, exact=True)
        return [
            self.builder.measure_visibility([match], batch[index])[0]
            for index, match in enumerate(self.builder.build_matches(rows, batch.size))
        ]

    def _locate_class(self, batch: Batch, match: Match, label: Label) -> Match:
        """Return where a class other than the nearest one fits best, as an unknown match."""
        if self.method.registers:
            alone = Index.of({label: self.entries[label]}, self.method, self.setup).scorer.snapshot
            assert alone is not None
            answers = alone.match(batch, [label], 0, np.empty((1, 1), np.float32), True, exact=True)
            (found,) = self.builder.build_matches(answers, batch.size)
            if found.confidence:
                return replace(found, known=False)
        # A class that is not there at all is placed where the nearest one is.
        return replace(match, candidates=((label, 0.0),), look=0, known=False)


def _lies_on(mask: Mask, match: Match, size: Size) -> bool:
    """Whether the origin does. One beyond the picture's edge counts as on that edge."""
    shares = (np.array(match.position[::-1]) + 0.5) / size
    return bool(mask[*np.clip(shares * mask.shape, 0, np.subtract(mask.shape, 1)).astype(int)])
