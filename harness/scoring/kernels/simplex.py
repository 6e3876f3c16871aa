"""The network simplex method, which moves mass from sources to sinks at the least cost.

The nodes are numbered with the sources first, then the sinks, and last an artificial root. An arc
leads from a source to a sink and has a cost per unit of mass. Only the arcs of a spanning tree
carry mass. Each node stores the arc to its parent, so a source's arc points up the tree and a
sink's arc points down.

Each node also has a potential, such that an arc of the tree costs its source's potential less its
sink's. What any other arc costs beyond that difference is its reduced cost. If that is negative,
using the arc saves cost. A pivot adds such an arc to the tree, which closes a cycle, sends as much
mass as possible round the cycle, and removes an arc that has become empty.

The caller keeps the tree, so it can offer a few arcs first and more of them later.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.support.compiling import kernel

NONE = -1
"""The index that stands for no node or no arc."""
TOLERANCE = 1e-10
"""An arc must save this much per unit to enter the tree. It also bounds the result's error."""
ARCS_PER_BLOCK = 192
"""How many arcs are searched for the best one to pivot on."""


class Arcs(NamedTuple):
    """A list of arcs: the two nodes of each, and its cost per unit of mass."""

    source: NDArray[np.int32]
    sink: NDArray[np.int32]
    cost: Floats


class Tree(NamedTuple):
    """The spanning tree. Each array has one entry for each node.

    A node's children form a doubly linked list, so that a subtree is moved in constant time.
    """

    source_count: int
    flow: NDArray[np.int64]
    """The mass on the arc between the node and its parent."""
    signed_cost: Floats
    """That arc's cost, negated for a sink. It is the node's potential less its parent's."""
    potential: Floats
    parent: NDArray[np.int32]
    depth: NDArray[np.int32]
    first_child: NDArray[np.int32]
    next_sibling: NDArray[np.int32]
    previous_sibling: NDArray[np.int32]


@kernel
def initial_tree(source_count: int, mass: NDArray[np.int64], potential: Floats) -> Tree:
    """Return the tree in which every source and sink is a child of the root.

    All of each node's `mass` then goes through the root, on artificial arcs whose costs give the
    nodes the wanted `potential`.
    """
    root = len(mass)
    tree = Tree(
        source_count=source_count,
        flow=np.zeros(root + 1, np.int64),
        signed_cost=np.zeros(root + 1),
        potential=np.zeros(root + 1),
        parent=np.full(root + 1, root, np.int32),
        depth=np.zeros(root + 1, np.int32),
        first_child=np.full(root + 1, NONE, np.int32),
        next_sibling=np.full(root + 1, NONE, np.int32),
        previous_sibling=np.full(root + 1, NONE, np.int32),
    )
    tree.first_child[root] = 0
    for node in range(root):
        tree.flow[node] = mass[node]
        tree.signed_cost[node] = tree.potential[node] = potential[node]
        tree.depth[node] = 1
        if node > 0:
            tree.next_sibling[node - 1] = node
            tree.previous_sibling[node] = node - 1
    return tree


@kernel
def total_cost(tree: Tree) -> float:
    """Return the cost of moving the mass as the tree does."""
    cost = 0.0
    for node in range(len(tree.flow)):
        cost += abs(tree.signed_cost[node]) * tree.flow[node]
    return cost


@kernel
def optimise(tree: Tree, arcs: Arcs) -> None:
    """Change the tree in place until none of the arcs would save any cost.

    The arcs are searched block by block, round and round, with a pivot on each block's best arc.
    """
    potential = tree.potential
    arc_count = len(arcs.cost)
    start = searched_since_pivot = 0
    while searched_since_pivot < arc_count:
        stop = min(start + ARCS_PER_BLOCK, arc_count)
        lowest_cost, entering = -TOLERANCE, np.int64(NONE)
        # Unsigned indices save numba's test for negative ones.
        for arc in range(np.uint64(start), np.uint64(stop)):
            source, sink = np.uint32(arcs.source[arc]), np.uint32(arcs.sink[arc])
            reduced_cost = arcs.cost[arc] - potential[source] + potential[sink]
            if reduced_cost < lowest_cost:
                lowest_cost, entering = reduced_cost, np.int64(arc)
        searched_since_pivot += stop - start
        start = stop % arc_count
        if entering != NONE:
            _pivot(tree, arcs.source[entering], arcs.sink[entering], arcs.cost[entering])
            searched_since_pivot = 0


@kernel
def _pivot(tree: Tree, source: int, sink: int, cost: float) -> None:
    """Add the arc from `source` to `sink` to the tree, and remove an arc that this empties."""
    parent, flow, depth, source_count = tree.parent, tree.flow, tree.depth, tree.source_count

    # The cycle runs from the two nodes' common ancestor down to the source, along the new arc, and
    # up from the sink. Arcs that point against it lose mass, so they limit how much can be moved:
    # the sources' arcs on the way down, and the sinks' arcs on the way up. Of those with the least
    # flow, the last on the cycle leaves. That rule keeps the tree strongly feasible, which means
    # that pivots that move no mass cannot repeat for ever.
    down_limit = up_limit = np.iinfo(np.int64).max
    down_leaving = up_leaving = NONE
    down, up = source, sink
    while down != up:
        if depth[down] >= depth[up]:
            if down < source_count and flow[down] < down_limit:
                down_limit, down_leaving = flow[down], down
            down = parent[down]
        else:
            if up >= source_count and flow[up] <= up_limit:
                up_limit, up_leaving = flow[up], up
            up = parent[up]
    ancestor = down
    moved = min(down_limit, up_limit)

    for node, gain in ((source, -moved), (sink, moved)):
        while node != ancestor:
            flow[node] += gain if node < source_count else -gain
            node = parent[node]

    if up_limit <= down_limit:
        _move_subtree(tree, sink, source, up_leaving, moved, -cost)
    else:
        _move_subtree(tree, source, sink, down_leaving, moved, cost)


@kernel
def _move_subtree(
    tree: Tree, top: int, new_parent: int, leaving: int, flow: int, signed_cost: float
) -> None:
    """Cut off the subtree of `leaving`, and attach it by its node `top` to `new_parent`.

    `flow` and `signed_cost` belong to the new arc. The path from `top` up to `leaving` is reversed,
    so each node on it becomes the child of its former child, and takes over the arc between them.
    """
    parent, first_child = tree.parent, tree.first_child
    next_sibling, previous_sibling = tree.next_sibling, tree.previous_sibling
    node = top
    while True:
        old_parent, old_flow, old_cost = parent[node], tree.flow[node], tree.signed_cost[node]

        # Take the node out of its old parent's list of children.
        if previous_sibling[node] == NONE:
            first_child[old_parent] = next_sibling[node]
        else:
            next_sibling[previous_sibling[node]] = next_sibling[node]
        if next_sibling[node] != NONE:
            previous_sibling[next_sibling[node]] = previous_sibling[node]

        # Put it at the head of its new parent's list.
        previous_sibling[node] = NONE
        next_sibling[node] = first_child[new_parent]
        if next_sibling[node] != NONE:
            previous_sibling[next_sibling[node]] = node
        first_child[new_parent] = node
        parent[node] = new_parent
        tree.flow[node] = flow
        tree.signed_cost[node] = signed_cost

        if node == leaving:
            break
        new_parent, node = node, old_parent
        flow, signed_cost = old_flow, -old_cost

    # Walk the moved subtree depth first. Each potential is computed again from the parent's, and
    # not shifted by a constant, so that rounding errors do not build up.
    node = top
    while True:
        tree.potential[node] = tree.potential[parent[node]] + tree.signed_cost[node]
        tree.depth[node] = tree.depth[parent[node]] + 1
        if first_child[node] != NONE:
            node = first_child[node]
            continue
        while node != top and next_sibling[node] == NONE:
            node = parent[node]
        if node == top:
            return
        node = next_sibling[node]
