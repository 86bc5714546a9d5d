"""A small problem for Opacus, and what its certificate should be."""

import functools
import math
from types import SimpleNamespace

import torch
from opacus import PrivacyEngine
from scipy import integrate
from torch import nn
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, TensorDataset

from shiftcert.opacus import OpacusRun

STATED = {"loss_range": (0, 1), "schedule": "fixed_beforehand", "independent_initial_weights": True}


def rows(count=200):
    x = torch.randn(count, 4, generator=torch.Generator().manual_seed(0))
    return TensorDataset(x, (x[:, 0] > 0).long())


def network(*middle):
    torch.manual_seed(0)
    return nn.Sequential(nn.Linear(4, 3), *middle, nn.Tanh(), nn.Linear(3, 2))


def private(module=None, loader=None, *, attach=True, stated=None, momentum=0.0, **options):
    """Ten steps an epoch at a noise multiplier of 2, unless told otherwise."""
    module = network() if module is None else module
    toy = SimpleNamespace(engine=PrivacyEngine(), module=module, criterion=None)
    toy.inner = torch.optim.SGD(module.parameters(), lr=0.1, momentum=momentum)
    toy.model, toy.optimizer, *criterion, toy.loader = toy.engine.make_private(
        module=module,
        optimizer=toy.inner,
        data_loader=DataLoader(rows(), batch_size=20) if loader is None else loader,
        **({"noise_multiplier": 2, "max_grad_norm": 0.5} | options),
    )
    toy.criterion = criterion[0] if criterion else None
    toy.parts = toy.engine, toy.model, toy.optimizer, toy.loader
    if attach:
        toy.run = OpacusRun(*toy.parts, **(STATED | {"seed": 1} | (stated or {})))
    return toy


def step(toy, x, y):
    toy.optimizer.zero_grad()
    if toy.criterion is not None:
        toy.criterion(toy.module(x), y).backward()
    elif hasattr(toy, "run"):
        toy.run.backward(cross_entropy(toy.module(x), y, reduction="none"))
    else:
        cross_entropy(toy.module(x), y).backward()
    toy.optimizer.step()


def epoch(toy, loader=None):
    for x, y in toy.loader if loader is None else loader:
        step(toy, x, y)
    return toy


def weights(toy):
    return torch.cat([p.detach().flatten() for p in toy.module.parameters()])


@functools.cache
def step_cost(rate, noise):
    """KL((1 - q) N(0, z^2) + q N(1, z^2) || N(0, z^2)), by SciPy's quadrature."""

    def integrand(x):
        ratio = 1 - rate + rate * math.exp(x / noise - 0.5 / noise**2)
        return math.exp(-x * x / 2) / math.sqrt(2 * math.pi) * ratio * math.log(ratio)

    return integrate.quad(integrand, -12, 14, epsabs=1e-13)[0]


def information(certificate):
    """Groups of (rows, nats), flattened so that pytest can compare them."""
    return [number for group in certificate.inputs["row_information"].value for number in group]
