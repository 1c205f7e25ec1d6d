"""Assigning a frame's detections to the tracks' predictions. Points are complex: x + iy."""

from dataclasses import dataclass

import numpy as np
lazy from scipy.optimize import linear_sum_assignment

from .._types import Array, Size

_VOTING_TRACK_COUNT = 6  # those whose residuals are candidates for the common shift
_INLIER_RADIUS = 0.25  # of an object's size
_SHIFT_SCALE = 0.7  # in sizes: a shift this long costs as much as an unassigned track
_BORDER_COST = 0.3  # of an unassigned track or detection where objects enter and leave
_MAX_BIRTH_COST = 2  # of an unassigned detection far from there
_LATERAL_WEIGHT = 2  # of a residual across the direction of travel


@dataclass(frozen=True)
class AssignmentProblem:
    predictions: Array  # (tracks,)
    sizes: Array  # (tracks,) the side of each one's object
    gates: Array  # (tracks,) the largest residual along the direction of travel, after the shift
    max_shifts: Array  # (tracks,) the largest shift that each may propose
    detections: Array  # (detections,)
    appearance_costs: Array  # (tracks, detections), from 0 to under 1
    direction: complex | None  # of travel, as a unit vector; None until something has moved
    is_speed_known: bool  # False while no track has two detections; the belt may have changed
    missed_count: int  # the searched frames since any of the tracks was detected
    image_size: Size

    def solve(self) -> tuple[list[tuple[int, int]], complex]:
        """Return the (track, detection) pairs, and the shift that all predictions share."""
        residuals = self.detections - self.predictions[:, None]
        shift = self._estimate_shift(residuals)
        errors = np.minimum(self._measure_lengths(residuals - shift) / self.gates[:, None], 1) ** 2
        # At most 1, so that a track without its detection cannot displace its neighbours.
        costs = 1 - (1 - errors) * (1 - self.appearance_costs)
        rows, columns = linear_sum_assignment(costs)
        pairs = zip(rows.tolist(), columns.tolist(), strict=True)
        return [pair for pair in pairs if costs[pair] < 1], shift

    def _estimate_shift(self, residuals: Array) -> complex:
        """A change of the belt's speed moves every object alike. Find that move by consensus."""
        voters = np.s_[-_VOTING_TRACK_COUNT:]
        is_gated = self._measure_lengths(residuals[voters]) < self.max_shifts[voters, None]
        shifts = np.append(0, residuals[voters][is_gated])
        costs = (self._measure_lengths(shifts) / (_SHIFT_SCALE * self.sizes.mean())) ** 2
        costs /= 1 + self.missed_count
        if not self.is_speed_known:
            costs = np.minimum(costs, np.sqrt(costs) / 4)
        birth_costs = self._compute_unassigned_costs(self.detections, _MAX_BIRTH_COST)
        for index, shift in enumerate(shifts):
            errors = (np.abs(residuals - shift) / (_INLIER_RADIUS * self.sizes[:, None])) ** 2
            errors += self.appearance_costs
            miss_costs = self._compute_unassigned_costs(self.predictions + shift, 1)
            costs[index] += np.minimum(errors.min(axis=1), miss_costs).sum()
            costs[index] += np.minimum(errors.min(axis=0), birth_costs).sum()
        return complex(shifts[costs.argmin()])

    def _measure_lengths(self, residuals: Array) -> Array:
        if self.direction is None:
            return np.asarray(np.abs(residuals))
        rotated = residuals / self.direction
        return np.asarray(np.hypot(rotated.real, _LATERAL_WEIGHT * rotated.imag))

    def _compute_unassigned_costs(self, points: Array, max_cost: float) -> Array:
        """Objects appear and vanish at the borders, and seldom in the middle of the image."""
        height, width = self.image_size
        is_vertical = self.direction and abs(self.direction.imag) > abs(self.direction.real)
        along, extent = (points.imag, height) if is_vertical else (points.real, width)
        depths = np.minimum(along, extent - along) / self.sizes.mean()
        return np.asarray(np.clip(depths, _BORDER_COST, max_cost))
