"""Tests whether one row can move the gradients of others."""

import torch
from opacus.grad_sample import GradSampleHooks
from opacus.layers import DPGRU, DPLSTM, DPRNN
from torch.autograd.graph import GradientEdge, Node
from torch.nn.modules.dropout import _DropoutNd

from shiftcert._certificate import Standing
from shiftcert.opacus._assumptions import OWN_DRAWS, Standings
from shiftcert.opacus._conditions import Opacus


def is_testable(model: Opacus) -> bool:
    """Inside a layer for which Opacus has no rule of its own, rows could mix unseen."""
    if not isinstance(model, GradSampleHooks) or model.force_functorch:
        return False
    return all(
        type(layer) in (DPRNN, DPLSTM, DPGRU)
        or getattr(model.GRAD_SAMPLERS.get(type(layer)), "__module__", "").startswith("opacus.")
        for layer in model.iterate_submodules(model._module)
    )


def _layer_boundaries(root: Node) -> list[GradientEdge]:
    """Opacus's backward hooks leave a node at the inputs and outputs of each layer."""
    edges = {}
    seen, stack = {root}, [root]
    while stack:
        for node, output in stack.pop().next_functions:
            if node is None:
                continue
            if node.name() == "BackwardHookFunctionBackward":
                edges[node, output] = GradientEdge(node, output)
            if node not in seen:
                seen.add(node)
                stack.append(node)
    return list(edges.values())


def probe(model: Opacus, losses: torch.Tensor, generator: torch.Generator) -> Standing:
    """Sends back the losses of a random half of the rows. The other half must get exact zeros."""
    rows = len(losses)
    edges = [] if losses.grad_fn is None else _layer_boundaries(losses.grad_fn)
    if not edges:
        return "declared"
    chosen = (torch.randperm(rows, generator=generator) < rows // 2).to(losses.device)
    # Unequal weights, as equal ones cancel in a softmax over the batch.
    weights = (1 + torch.rand(rows, generator=generator)).to(losses) * chosen
    model.disable_hooks()
    try:
        gradients = torch.autograd.grad(
            losses, edges, weights, retain_graph=True, allow_unused=True
        )
    finally:
        model.enable_hooks()
    axis = 0 if model.batch_first else 1
    standing: Standing = "assumed"
    for gradient in gradients:
        if gradient is None:
            continue
        if gradient.dim() <= axis or gradient.shape[axis] != rows:
            standing = "declared"
        # Zero times a row's own NaN is NaN, and is no sign of mixing.
        elif gradient.movedim(axis, 0)[~chosen].nan_to_num(0, 0, 0).any():
            return "refuted"
    return standing


class GlobalDraws:
    """Dropout deals its masks by place in a batch.

    So where masks repeat, a row that joins a Poisson batch changes which other rows share one.
    """

    def __init__(self, model: torch.nn.Module) -> None:
        self._drops = any(isinstance(m, _DropoutNd) and m.p > 0 for m in model.modules())
        self._states: set[int] = set()
        self._last: int | None = None

    def of_step(self) -> Standings:
        if not self._drops:
            return {}
        state = hash(torch.get_rng_state().numpy().tobytes())
        recurs = state != self._last and state in self._states
        self._states.add(state)
        self._last = state
        return {OWN_DRAWS: "refuted" if recurs else "assumed"}

    def of_ranks(self, seeds: list[int]) -> Standings:
        if len(set(seeds)) == len(seeds):
            return {}
        return {OWN_DRAWS: "refuted" if self._drops else "declared"}
