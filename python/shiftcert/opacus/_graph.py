"""What a loss was computed from."""

import torch
from torch.autograd.graph import GradientEdge, Node

from shiftcert.opacus._assumptions import OUTSIDE, Standings


def edges_below(root: Node) -> list[GradientEdge]:
    edges = {}
    seen, stack = {root}, [root]
    while stack:
        for node, output in stack.pop().next_functions:
            if node is None:
                continue
            edges[node, output] = GradientEdge(node, output)
            if node not in seen:
                seen.add(node)
                stack.append(node)
    return list(edges.values())


class OutsideLeaves:
    """Tensors outside the model that get a gradient, which nothing clips or noises."""

    def __init__(self, model: torch.nn.Module) -> None:
        self._model = model
        self._versions: dict[torch.Tensor, int] = {}

    def of_pass(self, losses: torch.Tensor) -> Standings:
        edges = [] if losses.grad_fn is None else edges_below(losses.grad_fn)
        leaves = {edge.node.variable for edge in edges if hasattr(edge.node, "variable")}
        earlier = self._versions
        self._versions = {leaf: leaf._version for leaf in leaves - set(self._model.parameters())}
        if any(earlier.get(leaf, version) != version for leaf, version in self._versions.items()):
            return {OUTSIDE: "refuted"}
        return {OUTSIDE: "declared"} if self._versions else {}
