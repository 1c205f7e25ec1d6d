from photoalign._core.features.patch_descriptors cimport Grid
from photoalign._core.runtime.arena cimport Arena


cdef struct AlignedStack:
    # A class or the probe on a common grid. Maps over its cells are laid out as texture planes are.
    float* textures
    int count
    float* energy  # the sum over the textures of its log
    float* inside  # 1 where the mask is
    float* chroma  # three maps, relative to `tint`
    float tint[3]  # the log of the mean of each channel, less their mean
    bint coloured


cdef struct Scratch:
    # Buffers for comparing stacks.
    Grid grid
    int reach  # cells around a place, from which the light there is estimated
    float* maps
    float* excess
    float* place  # weights, largest where the two classes differ most
    float* weights
    float* spare
    float* products


cdef struct Difference:
    float evidence  # for the first class against the second; 1 is enough to tell them apart
    bint alike  # false if they differ everywhere, and then there is no evidence
    bint stands_out  # whether they differ there by more than two takes of one object would
    int top, left, bottom, right  # the cells that decided
    bint brief  # only a window of them was compared


cdef void lay_out_scratch(Scratch* scratch, Grid grid, Arena* arena) noexcept nogil
cdef void measure_energy(Scratch* scratch, AlignedStack* stack) noexcept nogil
cdef float share_cells(Scratch* scratch, const AlignedStack* probe, const AlignedStack* first,
                       const AlignedStack* second) noexcept nogil
cdef int likeliest_cell(Scratch* scratch, const float* first, const float* second) noexcept nogil
cdef Difference by_texture(Scratch* scratch, const AlignedStack* probe, const AlignedStack* first,
                           const AlignedStack* second, bint duplicates, float cells) noexcept nogil
cdef Difference with_colour(Scratch* scratch, const AlignedStack* probe, const AlignedStack* first,
                            const AlignedStack* second, Difference texture) noexcept nogil
