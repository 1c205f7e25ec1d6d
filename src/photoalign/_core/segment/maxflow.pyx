"""The minimum cut of a 4-connected grid whose edges all have one capacity.

Flow is augmented along the two search trees of Boykov and Kolmogorov (2004). They are slow to drain
a wide region, which takes one long path per pixel. So the grid of 2x2 blocks is solved first, and
its flow, which is feasible here too, leaves only short corrections. Flows are integers: rounding
would leave crumbs, each worth a path of its own.
"""

import numpy as np

from libc.math cimport copysign, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t

from photoalign._core.types cimport PA_CANCELLED, PA_OK, pa_workspace
from photoalign._core.runtime.arena cimport (
    Arena, measuring, opened, raised, take, take_ints, thread_workspace,
)

cdef enum:
    CAPACITY = 1 << 24  # units in the boundary cost: the precision of float32
    LEVELS = 5  # capacity doubles with each, and one more would overflow a node's excess
    SMALLEST = 8  # rows or columns below which a coarser grid saves nothing
    UNREACHABLE = 1 << 30

cdef enum:
    # A node's parent is one of the first four. `direction ^ 2` is the opposite direction.
    RIGHT, DOWN, LEFT, UP, TERMINAL, ORPHAN

cdef enum:
    # A tree is also the sign of its roots' excess. Walls surround the grid.
    SINK = -1
    FREE = 0
    SOURCE = 1
    WALL = 2


cdef struct Node:
    int32_t flow[2]  # to the right and down
    int32_t excess
    uint32_t checked  # when depth was last known to be right
    int32_t depth
    signed char tree
    uint8_t parent
    uint8_t active


cdef struct Queue:
    int* items
    int head, tail, size


cdef struct Grid:
    Node* nodes
    int height, width
    int step[4]
    int32_t capacity
    uint32_t clock
    Queue active, orphans


cdef inline void append(Queue* queue, int item) noexcept nogil:
    queue.items[queue.tail] = item
    queue.tail = queue.tail + 1 if queue.tail + 1 < queue.size else 0


cdef inline int pop(Queue* queue) noexcept nogil:
    cdef int item = queue.items[queue.head]
    queue.head = queue.head + 1 if queue.head + 1 < queue.size else 0
    return item


cdef inline Node* row(const Grid* grid, int y) noexcept nogil:
    return grid.nodes + (y + 1) * grid.step[<int>DOWN]


cdef inline int32_t outflow(const Grid* grid, const Node* node, int direction) noexcept nogil:
    if direction < LEFT:
        return node.flow[direction]
    return -node[grid.step[direction]].flow[direction - LEFT]


cdef inline void send(const Grid* grid, Node* node, int direction, int32_t amount) noexcept nogil:
    if direction < LEFT:
        node.flow[direction] += amount
    else:
        node[grid.step[direction]].flow[direction - LEFT] -= amount


cdef inline int32_t room(const Grid* grid, const Node* node, int direction,
                         int sign) noexcept nogil:
    """What more can flow out of the node along one edge, or into it if `sign` is -1."""
    return grid.capacity - sign * outflow(grid, node, direction)


cdef inline void activate(Grid* grid, Node* node) noexcept nogil:
    if not node.active:
        node.active = True
        append(&grid.active, node - grid.nodes)


cdef inline void orphan(Grid* grid, Node* node) noexcept nogil:
    node.parent = ORPHAN
    append(&grid.orphans, node - grid.nodes)


cdef inline int grow(Grid* grid, Node* node) noexcept nogil:
    """Claim the free neighbours. Return the direction of the other tree, or -1 if out of reach."""
    cdef Node* other
    cdef int direction, tree = node.tree
    for direction in range(4):
        other = node + grid.step[direction]
        if other.tree == WALL or not room(grid, node, direction, tree):
            continue
        if other.tree == -tree:
            return direction
        if other.tree == FREE:
            other.tree = tree
            activate(grid, other)
        elif other.checked > node.checked or other.depth <= node.depth + 1:
            continue
        other.parent, other.checked, other.depth = direction ^ 2, node.checked, node.depth + 1
    return -1


cdef inline int32_t bottleneck(const Grid* grid, const Node* node, int32_t amount) noexcept nogil:
    cdef int tree = node.tree
    while node.parent != TERMINAL:
        amount = min(amount, room(grid, node, node.parent, -tree))
        node += grid.step[node.parent]
    return min(amount, tree * node.excess)


cdef inline void drain(Grid* grid, Node* node, int32_t amount) noexcept nogil:
    """Carry flow between the node and its root, and orphan whatever that cuts off."""
    cdef int direction, tree = node.tree
    while node.parent != TERMINAL:
        direction = node.parent
        send(grid, node, direction, -tree * amount)
        if not room(grid, node, direction, -tree):
            orphan(grid, node)
        node += grid.step[direction]
    node.excess -= tree * amount
    if not node.excess:
        orphan(grid, node)


cdef inline int rooted_depth(const Grid* grid, Node* start) noexcept nogil:
    """The number of steps to the root, remembered along the way; UNREACHABLE below an orphan."""
    cdef Node* node = start
    cdef int steps = 0
    while node.checked != grid.clock and node.parent < TERMINAL:
        node += grid.step[node.parent]
        steps += 1
    if node.parent == ORPHAN:
        return UNREACHABLE
    if node.parent == TERMINAL:
        node.checked, node.depth = grid.clock, 0
    steps += node.depth
    node = start
    while node.checked != grid.clock:
        node.checked, node.depth = grid.clock, steps
        node += grid.step[node.parent]
        steps -= 1
    return start.depth


cdef inline void adopt(Grid* grid, Node* node) noexcept nogil:
    """Give an orphan the parent nearest to a root, or else free it and orphan its children."""
    cdef Node* other
    cdef int direction, depth, nearest = UNREACHABLE, parent = ORPHAN, tree = node.tree
    for direction in range(4):
        other = node + grid.step[direction]
        if other.tree == tree and room(grid, node, direction, -tree):
            depth = rooted_depth(grid, other)
            if depth < nearest:
                nearest, parent = depth, direction
    if parent != ORPHAN:
        node.parent, node.checked, node.depth = parent, grid.clock, nearest + 1
        return
    node.tree = FREE
    for direction in range(4):
        other = node + grid.step[direction]
        if other.tree == tree:
            if room(grid, node, direction, -tree):
                activate(grid, other)
            if other.parent == direction ^ 2:
                orphan(grid, other)


cdef void plant_trees(Grid* grid) noexcept nogil:
    """Make a root of every node with excess. Only those at the rim of their tree can grow."""
    cdef Node* node
    cdef int x, y, direction
    for y in range(grid.height):
        for x in range(grid.width):
            node = row(grid, y) + x
            node.tree = (node.excess > 0) - (node.excess < 0)
    for y in range(grid.height):
        for x in range(grid.width):
            node = row(grid, y) + x
            if node.tree == FREE:
                continue
            for direction in range(4):
                if node[grid.step[direction]].tree != node.tree:
                    if room(grid, node, direction, node.tree):
                        activate(grid, node)


cdef int maximise_flow(Grid* grid, const volatile int* cancel) noexcept nogil:
    cdef Node* node
    cdef Node* other
    cdef int direction
    cdef int32_t amount
    plant_trees(grid)
    while grid.active.head != grid.active.tail:
        node = grid.nodes + pop(&grid.active)
        node.active = False
        while node.tree != FREE:
            direction = grow(grid, node)
            if direction < 0:
                break
            if raised(cancel):
                return PA_CANCELLED
            other = node + grid.step[direction]
            amount = room(grid, node, direction, node.tree)
            amount = bottleneck(grid, other, bottleneck(grid, node, amount))
            send(grid, node, direction, node.tree * amount)
            grid.clock += 1
            grid.orphans.head = grid.orphans.tail = 0
            drain(grid, node, amount)
            drain(grid, other, amount)
            while grid.orphans.head != grid.orphans.tail:
                adopt(grid, grid.nodes + pop(&grid.orphans))
    return PA_CANCELLED if raised(cancel) else PA_OK


cdef inline void transfer(Node* node, Node* other, int direction, int32_t amount) noexcept nogil:
    node.flow[direction] = amount
    node.excess -= amount
    other.excess += amount


cdef inline void level(const Grid* grid, Node* node, int direction) noexcept nogil:
    """Share the excess evenly across an unused edge, as far as its capacity allows."""
    cdef Node* other = node + grid.step[direction]
    cdef int32_t surplus = node.excess - <int32_t>((<int64_t>node.excess + other.excess) // 2)
    transfer(node, other, direction, max(-grid.capacity, min(surplus, grid.capacity)))


cdef inline void start_node(const Grid* grid, Node* node, double excess) noexcept nogil:
    # Beyond what four edges can carry, a node's side of the cut is decided.
    cdef double limit = 4.0 * grid.capacity + 1
    node.excess = <int32_t>max(-limit, min(excess + copysign(0.5, excess), limit))
    node.flow[0] = node.flow[1] = node.checked = node.depth = 0
    node.tree, node.parent, node.active = FREE, TERMINAL, False


cdef void coarsen(const Grid* fine, Grid* coarse) noexcept nogil:
    cdef const Node* top
    cdef const Node* bottom
    cdef int x, y
    for y in range(coarse.height):
        for x in range(coarse.width):
            top, bottom = row(fine, 2 * y) + 2 * x, row(fine, 2 * y + 1) + 2 * x
            start_node(coarse, row(coarse, y) + x,
                       <int64_t>top.excess + top[1].excess + bottom.excess + bottom[1].excess)


cdef void inherit_flow(Grid* fine, const Grid* coarse) noexcept nogil:
    """Split the flow between two blocks over their two edges, then even out each block."""
    cdef Node* top
    cdef Node* bottom
    cdef int32_t right, down
    cdef int x, y, stride = fine.step[<int>DOWN]
    for y in range(coarse.height):
        for x in range(coarse.width):
            top, bottom = row(fine, 2 * y) + 2 * x, row(fine, 2 * y + 1) + 2 * x
            right, down = row(coarse, y)[x].flow[0], row(coarse, y)[x].flow[1]
            transfer(top + 1, top + 2, RIGHT, right // 2)
            transfer(bottom + 1, bottom + 2, RIGHT, right - right // 2)
            transfer(bottom, bottom + stride, DOWN, down // 2)
            transfer(bottom + 1, bottom + 1 + stride, DOWN, down - down // 2)
            level(fine, top, RIGHT)
            level(fine, bottom, RIGHT)
            level(fine, top, DOWN)
            level(fine, top + 1, DOWN)


cdef void build_walls(Grid* grid) noexcept nogil:
    cdef Node wall = Node(flow=[0, 0], excess=0, checked=0, depth=0, tree=WALL, parent=0, active=0)
    cdef int i
    for i in range(grid.width + 1):
        row(grid, -1)[i] = row(grid, grid.height)[i] = wall
    for i in range(grid.height):
        row(grid, i)[grid.width] = wall


cdef int lay_out_grids(Grid* grids, int height, int width, Arena* arena) noexcept nogil:
    """Lay out the grid and its coarser versions, which share its queues. Return their number."""
    cdef int k, size = height * width + 1
    cdef Queue active = Queue(take_ints(arena, size), 0, 0, size)
    cdef Queue orphans = Queue(take_ints(arena, size), 0, 0, size)
    for k in range(LEVELS):
        grids[k] = Grid(
            nodes=<Node*>take(arena, <size_t>(height + 2) * (width + 1) * sizeof(Node)),
            height=height, width=width, step=[1, width + 1, -1, -width - 1],
            capacity=CAPACITY << k, clock=0, active=active, orphans=orphans,
        )
        if min(height, width) < SMALLEST:
            return k + 1
        height, width = height // 2, width // 2
    return LEVELS


cdef size_t cut_workspace(int height, int width) noexcept nogil:
    """The bytes that `cut_grid` takes from its arena: 40 per pixel, of which 32 are touched."""
    cdef Grid grids[LEVELS]
    cdef Arena arena = measuring()
    lay_out_grids(grids, height, width, &arena)
    return arena.used


cdef int cut_grid(const float* gains, int height, int width, double boundary_cost,
                  unsigned char* mask, Arena* arena) noexcept nogil:
    """Fill `mask` as `minimum_cut` describes, from finite gains. Return a status."""
    cdef Grid grids[LEVELS]
    cdef int x, y, k, count = lay_out_grids(grids, height, width, arena)
    cdef double scale, reach = 0
    cdef Py_ssize_t i
    # No boundary pays at a cost above the sum of all gains, so a higher one only loses precision.
    for i in range(height * width):
        reach += fabs(gains[i])
        if reach > boundary_cost:
            break
    scale = <double>CAPACITY / max(min(boundary_cost, reach), 1e-100)

    for k in range(count):
        build_walls(&grids[k])
    for y in range(height):
        for x in range(width):
            start_node(grids, row(grids, y) + x, scale * gains[y * width + x])
    for k in range(1, count):
        coarsen(&grids[k - 1], &grids[k])
    for k in reversed(range(count)):
        if k + 1 < count:
            inherit_flow(&grids[k], &grids[k + 1])
        if maximise_flow(&grids[k], arena.cancel) != PA_OK:
            return PA_CANCELLED
    for y in range(height):
        for x in range(width):
            mask[y * width + x] = row(grids, y)[x].tree == SOURCE
    return PA_OK


def minimum_cut(gains, double boundary_cost):
    """Return the (h, w) bool mask that minimises boundary_cost * (cut pairs) - sum(gains[mask]).

    A pixel's gain is its cost outside the mask minus its cost inside, and must be finite. Gains
    are rounded to 2**-24 of the boundary cost. Of several minima, the smallest mask is returned.
    """
    cdef const float[:, ::1] values = np.ascontiguousarray(gains, np.float32)
    cdef int height = values.shape[0], width = values.shape[1]
    mask = np.zeros((height, width), bool)
    cdef unsigned char[:, ::1] out = mask.view(np.uint8)
    # The thread's own buffer would keep a large picture's graph for good.
    cdef unsigned char[::1] memory = np.empty(cut_workspace(height, width), np.uint8)
    cdef pa_workspace workspace = pa_workspace(&memory[0], len(memory), thread_workspace(0).cancel)
    cdef Arena arena = opened(&workspace)
    with nogil:
        cut_grid(&values[0, 0], height, width, boundary_cost, &out[0, 0], &arena)
    return mask
