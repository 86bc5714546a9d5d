"""Runs as each of two ranks, and as one process alone. Usage: ranks.py RANK FOLDER."""

import os
import runpy
import sys
import warnings
from datetime import timedelta
from pathlib import Path
from unittest import mock

import torch
import torch.distributed as dist
from opacus.distributed import DifferentiallyPrivateDistributedDataParallel as DPDDP
from opacus.utils.batch_memory_manager import BatchMemoryManager
from support import EXAMPLES
from torch.nn.parallel import DistributedDataParallel
from torch.utils.data import DataLoader, DistributedSampler, Subset
from toy import epoch, information, network, private, rows, weights

from shiftcert.torch import ObservedRun


def shared(wrapper=DPDDP):
    if not dist.is_initialized():
        return network()
    module = wrapper(network())
    torch.manual_seed(dist.get_rank())
    return module


def outcome(toy):
    gap = toy.run.certify()
    return {"grade": gap.grade, "information": information(gap), "bound": gap.bound} | {
        "weights": weights(toy)
    }


def poisson():
    return outcome(epoch(private(shared())))


def torch_wrapper():
    return outcome(epoch(private(shared(DistributedDataParallel))))


def empty_batches():
    return outcome(epoch(private(shared(), DataLoader(rows(20), batch_size=1))))


def per_layer():
    return outcome(epoch(private(shared(), clipping="per_layer", max_grad_norm=[0.25] * 4)))


def ghost():
    return outcome(epoch(private(shared(), grad_sample_mode="ghost")))


def memory_manager():
    toy = private(shared())
    parts = {"data_loader": toy.loader, "optimizer": toy.optimizer}
    with BatchMemoryManager(**parts, max_physical_batch_size=4) as loader:
        return outcome(epoch(toy, loader))


def resumed():
    first, second = epoch(private(shared())), private(shared())
    second.module.load_state_dict(first.module.state_dict())
    second.run.load_state_dict(first.run.state_dict())
    return outcome(epoch(second))


def observed():
    model = network()
    group = dist.group.WORLD if dist.is_initialized() else None
    return model, ObservedRun(
        model, torch.optim.SGD(model.parameters()), loss_range=(0, 1), group=group
    )


def holdout():
    losses = torch.rand(101, generator=torch.Generator().manual_seed(0), dtype=torch.float64)
    # The sampler pads 101 rows to 102 with a repeat.
    own = list(DistributedSampler(losses)) if dist.is_initialized() else list(range(101))
    return {"json": observed()[1].certify_holdout(losses[own], delta=0.05, rows=own).to_json()}


ALIKE = (poisson, torch_wrapper, empty_batches, per_layer, ghost, memory_manager, resumed, holdout)


def unequal_settings():
    toy = private(shared(), noise_multiplier=(2, 50)[dist.get_rank()])
    toy.optimizer.max_grad_norm *= (1, 2)[dist.get_rank()]
    return outcome(epoch(toy))


def padded_batches():
    loader = DataLoader(rows(5), batch_size=3, sampler=DistributedSampler(rows(5)))
    return outcome(epoch(private(shared(), loader, poisson_sampling=False)))


def one_rank_meddles():
    toy = epoch(private(shared()))
    toy.module.module[0].bias.data += dist.get_rank()
    return outcome(epoch(toy))


def one_seed():
    modules = network(), network(torch.nn.Dropout())
    return [epoch(private(DPDDP(module))).run.certify().grade for module in modules]


def restarts_with_dropout():
    """On its own generator, on a new seed, and on the seed that the other rank had."""

    def start(seed):
        toy = private(DPDDP(network(torch.nn.Dropout())))
        torch.manual_seed(seed + dist.get_rank())
        return toy

    first, grades = epoch(start(10)), []
    generator, saved = torch.get_rng_state(), [first.run.state_dict()]
    dist.broadcast_object_list(saved)
    for seed in (10, 12, 11):
        second = start(seed)
        second.module.load_state_dict(first.module.state_dict())
        second.run.load_state_dict(saved[0])
        if seed == 10:
            torch.set_rng_state(generator)
        grades.append(epoch(second).run.certify().grade)
    return grades


def different_splits():
    private(shared(), DataLoader(Subset(rows(), range(dist.get_rank(), 200, 2)), batch_size=10))


def different_weights():
    model, run = observed()
    model[0].bias.data += dist.get_rank()
    run.certify_holdout([True], delta=0.01, rows=[dist.get_rank()])


def one_rank_forgets_rows():
    observed()[1].certify_holdout([True], delta=0.01, rows=[0] if dist.get_rank() == 0 else None)


UNLIKE = (
    unequal_settings,
    padded_batches,
    one_rank_meddles,
    one_seed,
    restarts_with_dropout,
    different_splits,
    different_weights,
    one_rank_forgets_rows,
)

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    rank, folder = int(sys.argv[1]), Path(sys.argv[2])
    store = dist.FileStore(str(folder / "store"), 2)
    dist.init_process_group("gloo", None, timedelta(seconds=200), 2, rank, store)
    results = {}
    for scenario in ALIKE + UNLIKE:
        try:
            results[scenario.__name__] = scenario()
        except ValueError as error:
            results[scenario.__name__] = str(error)
    # The example, as torchrun would start it. It ends the process group.
    os.environ["RANK"] = str(rank)
    with mock.patch.object(dist, "init_process_group"):
        results["example"] = str(runpy.run_path(str(EXAMPLES / "opacus_loop.py"))["run"].certify())
    torch.save(results, folder / f"{rank}.pt")
