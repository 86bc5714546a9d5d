"""Certifies the expected gap of training with Opacus: alone, or on ranks that torchrun starts."""

import os

import torch
from opacus import PrivacyEngine
from opacus.distributed import DifferentiallyPrivateDistributedDataParallel as DPDDP
from torch.nn.functional import cross_entropy
from torch.utils.data import DataLoader, TensorDataset

from shiftcert.opacus import OpacusRun

torch.manual_seed(0)
features = torch.randn(10_000, 10)
loader = DataLoader(TensorDataset(features, (features[:, 0] > 0).long()), batch_size=200)
model: torch.nn.Module = torch.nn.Linear(10, 2)
if "RANK" in os.environ:
    torch.distributed.init_process_group("gloo")
    model = DPDDP(model)
    torch.manual_seed(1 + torch.distributed.get_rank())  # Or all would draw the same dropout masks.

engine = PrivacyEngine()
model, optimizer, loader = engine.make_private(
    module=model,
    optimizer=torch.optim.SGD(model.parameters(), lr=0.5),
    data_loader=loader,
    noise_multiplier=3,
    max_grad_norm=1,
)
run = OpacusRun(
    engine,
    model,
    optimizer,
    loader,
    loss_range=(0, 1),
    schedule="fixed_beforehand",
    independent_initial_weights=True,
)
for x, y in loader:
    optimizer.zero_grad()
    run.backward(cross_entropy(model(x), y, reduction="none"))
    optimizer.step()
print(run.certify())
if torch.distributed.is_initialized():
    torch.distributed.destroy_process_group()
