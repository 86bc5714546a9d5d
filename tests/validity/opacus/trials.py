"""Trains learners that memorise under Opacus, and prints each one's bound and its true gap.

Arguments: the name of a way to train, the number of trials, and a seed.
"""

import io
import json
import sys
import warnings

import torch
from opacus import PrivacyEngine
from opacus.utils.batch_memory_manager import BatchMemoryManager
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

from shiftcert.opacus import OpacusRun, certify_accountant

ITEMS = 512
ROWS = 32
STATED = {"loss_range": (0, 1), "schedule": "fixed_beforehand", "independent_initial_weights": True}


def draw_rows():
    """Each item has a feature of its own and a fair coin for a label, so every risk is 1/2."""
    # Far longer than the clip norm, so that the bound rests on the clipping.
    features = 100.0 * nn.functional.one_hot(torch.randint(ITEMS, (ROWS,)), ITEMS)
    return TensorDataset(features, torch.randint(2, (ROWS,)) * 2.0 - 1)


class Learner:
    def __init__(self, rows, batch_size, **options):
        self.module = nn.Linear(ITEMS, 1, bias=False)
        nn.init.zeros_(self.module.weight)
        self.engine = PrivacyEngine()
        self.model, self.optimizer, self.loader = self.engine.make_private(
            module=self.module,
            optimizer=torch.optim.SGD(self.module.parameters(), lr=1),
            data_loader=DataLoader(rows, batch_size, shuffle=True),
            max_grad_norm=1,
            **options,
        )
        self.parts = self.engine, self.model, self.optimizer, self.loader

    def attach(self):
        return OpacusRun(*self.parts, **STATED, seed=int(torch.randint(2**62, ())))

    def epoch(self, backward, loader=None):
        for x, y in self.loader if loader is None else loader:
            self.optimizer.zero_grad()
            backward(-y * self.model(x)[:, 0])
            self.optimizer.step()


def poisson(rows):
    learner = Learner(rows, ROWS // 2, noise_multiplier=1.2)
    run = learner.attach()
    learner.epoch(run.backward)
    return learner, run.certify()


def in_passes(rows):
    learner = Learner(rows, ROWS, noise_multiplier=1.25, poisson_sampling=False)
    run = learner.attach()
    with BatchMemoryManager(
        data_loader=learner.loader, max_physical_batch_size=ROWS // 2, optimizer=learner.optimizer
    ) as loader:
        learner.epoch(run.backward, loader)
    return learner, run.certify()


def restarted(rows):
    options = {"noise_multiplier": 1.8, "poisson_sampling": False}
    first, second = Learner(rows, ROWS, **options), Learner(rows, ROWS, **options)
    run, resumed = first.attach(), second.attach()
    first.epoch(run.backward)
    checkpoint = io.BytesIO()
    torch.save((first.module.state_dict(), run.state_dict()), checkpoint)
    weights, state = torch.load(io.BytesIO(checkpoint.getvalue()), weights_only=True)
    second.module.load_state_dict(weights)
    resumed.load_state_dict(state)
    second.epoch(resumed.backward)
    return second, resumed.certify()


def unwatched(rows):
    learner = Learner(rows, ROWS // 2, noise_multiplier=1.2)
    learner.epoch(lambda losses: losses.mean().backward())
    return learner, certify_accountant(*learner.parts, **STATED)


def main(name, trials, seed):
    train = {way.__name__: way for way in (poisson, in_passes, restarted, unwatched)}[name]
    warnings.simplefilter("ignore", UserWarning)
    torch.set_num_threads(1)
    torch.manual_seed(int(seed))
    for _ in range(int(trials)):
        rows = draw_rows()
        learner, certificate = train(rows)
        features, labels = rows.tensors
        wrong = (features @ learner.module.weight.detach()[0] > 0) != (labels > 0)
        gap = 0.5 - float(wrong.double().mean())
        print(json.dumps({"grade": certificate.grade, "bound": certificate.bound, "gap": gap}))


if __name__ == "__main__":
    main(*sys.argv[1:])
