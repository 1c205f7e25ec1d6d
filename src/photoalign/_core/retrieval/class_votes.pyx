"""Local naive Bayes nearest neighbours (McCann and Lowe 2012) on keypoints with colour.

A keypoint supports a class by how much nearer that class is than the others. A logo, a hand or a
background that several classes share therefore supports none. It needs no pose, so it also serves
between the enrolled viewpoints.
"""

from libc.math cimport expf, sqrtf
from libc.string cimport memset

from photoalign._core.features.colour_descriptors cimport (
    CHROMA_STEPS, QUADRANT_COUNT, describe_keypoint_colours,
)
from photoalign._core.features.keypoints cimport DESCRIPTOR_LENGTH
from photoalign._core.imgproc.homography cimport Point, apply, inverse
from photoalign._core.kernels cimport PA_MOST_KEYPOINTS
from photoalign._core.runtime.arena cimport take
from photoalign._core.views.view_model cimport Look, compute_mean_chroma

cdef enum:
    COLOUR_BYTES = 2 * QUADRANT_COUNT

# The distance between unit descriptors that an unrelated gallery reaches. It stands in for the
# rivals that a gallery of one or two classes lacks.
cdef float CHANCE_DISTANCE = 0.36
cdef float WINDOW_SIGMA = 0.25  # of the Gaussian weights, as a fraction of the object's window


cdef void allocate_class_votes(ClassVotes* votes, Arena* arena) noexcept nogil:
    votes.keypoints = <Keypoint*>take(arena, PA_MOST_KEYPOINTS * sizeof(Keypoint))
    votes.neighbours = <Neighbour*>take(arena,
                                        PA_MOST_KEYPOINTS * sizeof(Neighbour) * NEIGHBOUR_COUNT)
    votes.colours = <int8_t*>take(arena, PA_MOST_KEYPOINTS * sizeof(int8_t) * COLOUR_BYTES)
    votes.scratch = <Colour*>take(arena, PA_MOST_KEYPOINTS * sizeof(Colour) * QUADRANT_COUNT)


cdef void start_class_votes(ClassVotes* votes, const Probe* original, int count) noexcept nogil:
    """Describe the first `count` of `votes.keypoints`, and clear their neighbours."""
    cdef int index
    votes.count, votes.has_colour = count, original.picture.channels > 1
    for index in range(count * NEIGHBOUR_COUNT):
        votes.neighbours[index] = Neighbour(CHANCE_DISTANCE, -1, -1)
    if votes.has_colour:
        describe_keypoint_colours(original, votes.keypoints, count, votes.scratch, votes.colours)
        compute_mean_chroma(votes.colours, count, votes.mean_chroma)


cdef inline float compute_colour_distance(const int8_t* observed, const int8_t* enrolled,
                                          const float* cast) noexcept nogil:
    """Return the mean squared chroma difference, with or without the cast: whichever is less."""
    cdef float difference, direct = 0, balanced = 0
    cdef int index
    for index in range(COLOUR_BYTES):
        difference = observed[index] - enrolled[index]
        direct += difference * difference
        balanced += (difference - cast[index % 2]) * (difference - cast[index % 2])
    return min(direct, balanced) / (<int>QUADRANT_COUNT * CHROMA_STEPS * CHROMA_STEPS)


cdef inline void insert_neighbour(Neighbour* neighbours, Neighbour new) noexcept nogil:
    """Keep one entry per class, in order of distance."""
    cdef int index = 0
    while index < NEIGHBOUR_COUNT - 1 and neighbours[index].class_index != new.class_index:
        index += 1
    if new.distance >= neighbours[index].distance:
        return
    while index and new.distance < neighbours[index - 1].distance:
        neighbours[index] = neighbours[index - 1]
        index -= 1
    neighbours[index] = new


cdef void add_matches(ClassVotes* votes, const LookTable* table, int view_index, const int* matches,
                      int start, int stop) noexcept nogil:
    """Add one view's `matches`, from `loops.patches.nearest`, for keypoints `start` to `stop`."""
    cdef const Look* view = table.looks[view_index]
    cdef bint has_colour = votes.has_colour and view.keypoint_colours != NULL
    cdef float[2] cast = [votes.mean_chroma[0] - view.mean_chroma[0],
                          votes.mean_chroma[1] - view.mean_chroma[1]]
    cdef Neighbour* neighbours
    cdef float squared, scale = 2.0 / (<int>DESCRIPTOR_LENGTH * DESCRIPTOR_LENGTH)
    cdef int index
    for index in range(start, stop):
        neighbours = votes.neighbours + index * NEIGHBOUR_COUNT
        squared = max(2 - scale * (matches[index] // PA_MOST_KEYPOINTS), 0)
        if squared >= neighbours[NEIGHBOUR_COUNT - 1].distance ** 2:
            continue
        if has_colour:
            squared += compute_colour_distance(
                votes.colours + index * COLOUR_BYTES,
                view.keypoint_colours + matches[index] % PA_MOST_KEYPOINTS * COLOUR_BYTES, cast)
        insert_neighbour(neighbours,
                         Neighbour(sqrtf(squared), view_index, table.owners[view_index]))


cdef inline float compute_window_weight(const Homography* to_window,
                                        Keypoint keypoint) noexcept nogil:
    cdef Point point = apply(to_window[0], keypoint.x, keypoint.y)
    if not (0 < point.x < 1 and 0 < point.y < 1):
        return 0
    return expf(((point.x - 0.5) ** 2 + (point.y - 0.5) ** 2) / (-2 * WINDOW_SIGMA * WINDOW_SIGMA))


cdef VoteScores sum_class_votes(const ClassVotes* votes, int class_index,
                                Homography to_original) noexcept nogil:
    """Sum over the keypoints in the unit square's image, with more weight near its centre."""
    cdef Homography to_window = inverse(to_original)
    cdef VoteScores scores = VoteScores(0, 0, 0)
    cdef const Neighbour* neighbours
    cdef float weight
    cdef int index, rank
    for index in range(votes.count):
        weight = compute_window_weight(&to_window, votes.keypoints[index])
        neighbours = votes.neighbours + index * NEIGHBOUR_COUNT
        scores.weight += weight
        if neighbours[0].class_index == class_index:
            scores.exclusive += weight * (neighbours[1].distance - neighbours[0].distance)
        for rank in range(NEIGHBOUR_COUNT - 1):
            if neighbours[rank].class_index == class_index:
                scores.shared += weight * (neighbours[NEIGHBOUR_COUNT - 1].distance
                                           - neighbours[rank].distance) ** 2
    return scores


cdef void sum_view_votes(const ClassVotes* votes, Homography to_original, int view_count,
                         float* sums) noexcept nogil:
    """Write each view's support by the keypoints in the unit square's image."""
    cdef Homography to_window = inverse(to_original)
    cdef const Neighbour* neighbours
    cdef float weight
    cdef int index, rank
    memset(sums, 0, view_count * sizeof(float))
    for index in range(votes.count):
        weight = compute_window_weight(&to_window, votes.keypoints[index])
        neighbours = votes.neighbours + index * NEIGHBOUR_COUNT
        for rank in range(NEIGHBOUR_COUNT - 1):
            if neighbours[rank].view_index >= 0:
                sums[neighbours[rank].view_index] += weight * (
                    neighbours[NEIGHBOUR_COUNT - 1].distance - neighbours[rank].distance)
