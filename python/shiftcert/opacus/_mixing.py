"""Tests whether one row can move the gradients of others."""

import torch
from opacus.grad_sample import GradSampleHooks
from opacus.layers import DPGRU, DPLSTM, DPRNN
from torch.autograd.graph import GradientEdge, Node

from shiftcert._certificate import Standing
from shiftcert.opacus._conditions import Opacus
from shiftcert.opacus._graph import edges_below

_HOOK_NODE = "BackwardHookFunctionBackward"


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
    return [edge for edge in edges_below(root) if edge.node.name() == _HOOK_NODE]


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
