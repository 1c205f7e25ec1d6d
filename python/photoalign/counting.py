"""Checking the objects in an image against the expected count of each label."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ._checking import whole_number
from ._types import Label


@dataclass(frozen=True)
class CountDifference:
    """How many objects of each label are `missing`, and how many are `extra`."""

    missing: dict[Label, int]
    extra: dict[Label, int]

    @property
    def is_exact(self) -> bool:
        return not (self.missing or self.extra)

    def describe(self) -> list[str]:
        """Return a phrase for each label whose count is wrong."""
        return [
            f"{kind}: {label} \N{MULTIPLICATION SIGN} {count}"
            for kind, counts in (("missing", self.missing), ("extra", self.extra))
            for label, count in counts.items()
        ]


def compare_counts(
    labels: Iterable[Label | None], expected: Mapping[Label, int]
) -> CountDifference:
    """Compare the labels that were found with the count that each should have.

    A label that `expected` does not list should not be there. None, an unknown object, is ignored.

    Examples
    --------
    >>> pa.compare_counts(["nut", "nut", "cam"], {"nut": 3})
    CountDifference(missing={'nut': 1}, extra={'cam': 1})
    """
    found = Counter(label for label in labels if label is not None)
    counts = Counter(
        {
            label: whole_number(count, f"expected[{label!r}]", 0, 10**9)
            for label, count in expected.items()
        }
    )
    return CountDifference(dict(counts - found), dict(found - counts))
