import io

import pytest
import torch
from support import ROOT, standings
from torch import nn
from torch.utils.data import DataLoader, Subset
from toy import epoch, information, network, private, rows, step_cost, weights

from shiftcert.opacus import _assumptions as about
from shiftcert.opacus._draws import GeneratorState, GlobalDraws
from shiftcert.torch import ObservedRun

pytestmark = pytest.mark.filterwarnings("error:shiftcert")


@pytest.mark.parametrize("poisson", [True, False])
def test_a_resumed_run_goes_on_as_if_unbroken(poisson):
    options = {"momentum": 0.9, "poisson_sampling": poisson}
    unbroken = epoch(private(**options))
    unbroken.run.certify_holdout(torch.zeros(9, dtype=torch.bool), delta=0.04)
    file, own = io.BytesIO(), io.BytesIO()
    unbroken.engine.save_checkpoint(path=file, module=unbroken.model, optimizer=unbroken.optimizer)
    torch.save(unbroken.run.state_dict(), own)
    state = torch.load(io.BytesIO(own.getvalue()), weights_only=True)

    resumed = private(**options, stated={"seed": 2})
    with pytest.raises(ValueError, match="load the model first"):
        resumed.run.load_state_dict(state)
    file.seek(0)
    resumed.engine.load_checkpoint(path=file, module=resumed.model, optimizer=resumed.optimizer)
    with pytest.raises(ValueError, match="rows is 7"):
        resumed.run.load_state_dict(state | {"rows": 7})
    with pytest.raises(ValueError, match="damaged"):
        resumed.run.load_state_dict(state | {"accountant": {}})
    resumed.run.load_state_dict(state)
    assert torch.equal(weights(epoch(resumed)), weights(epoch(unbroken)))
    assert resumed.run.certify() == unbroken.run.certify()
    assert resumed.run.ledger.remaining == pytest.approx(0.01)
    with pytest.raises(ValueError, match="has begun"):
        resumed.run.load_state_dict(state)


def resume(fresh, earlier):
    fresh.module.load_state_dict(earlier.module.state_dict())
    fresh.run.load_state_dict(earlier.run.state_dict())
    return fresh


def test_a_run_does_not_resume_on_another_split():
    first, second = (
        private(loader=DataLoader(Subset(rows(), range(k, 200, 2)), 20)) for k in (0, 1)
    )
    with pytest.raises(ValueError, match="data_split"):
        resume(second, epoch(first))


def test_a_restart_must_not_deal_the_same_dropout_masks():
    first = epoch(private(network(nn.Dropout())))
    reseeded = resume(private(network(nn.Dropout())), first)
    torch.manual_seed(1)
    assert epoch(reseeded).run.certify().grade == "certified"
    first = epoch(private(network(nn.Dropout())))
    state, generator = first.run.state_dict(), torch.get_rng_state()
    restored, repeated = (private(network(nn.Dropout())) for _ in range(2))
    for toy in (restored, repeated):
        toy.module.load_state_dict(first.module.state_dict())
    repeated.run.load_state_dict(state)
    with pytest.warns(RuntimeWarning, match="only an estimate"):
        list(repeated.loader)  # Moves the generator on by a number.
        epoch(repeated)
    torch.set_rng_state(generator)
    restored.run.load_state_dict(state)
    assert epoch(restored).run.certify().grade == "certified"
    assert standings(repeated.run.certify())[about.OWN_DRAWS] == "refuted"


@pytest.mark.parametrize("restored", [False, True])
@pytest.mark.parametrize("reseeded", [False, True])
@pytest.mark.parametrize("drawn", [0, 1])
def test_no_other_seed_or_state_hides_a_return_to_the_first_seed(restored, reseeded, drawn):
    first = private(network(nn.Dropout()))
    torch.manual_seed(7)
    epoch(first)
    if reseeded:
        torch.manual_seed(123)
    state, generator = first.run.state_dict(), torch.get_rng_state()
    second = private(network(nn.Dropout()))
    second.module.load_state_dict(first.module.state_dict())
    if restored:
        torch.set_rng_state(generator)
    second.run.load_state_dict(state)
    torch.manual_seed(7)
    torch.rand(drawn)  # After one number, as from an evaluation, no state comes twice.
    with pytest.warns(RuntimeWarning, match="Dropout masks"):
        epoch(second)


def test_a_generator_goes_on_after_a_long_evaluation():
    first = epoch(private(network(nn.Dropout())))
    torch.rand(5_000_001)
    generator = torch.get_rng_state()
    second = resume(private(network(nn.Dropout())), first)
    torch.set_rng_state(generator)
    assert epoch(second).run.certify().grade == "certified"


def test_a_trial_pass_hides_no_later_return_to_the_seed():
    first = epoch(private(network(nn.Dropout())))
    generator = torch.get_rng_state()
    second = resume(private(network(nn.Dropout())), first)
    torch.set_rng_state(generator)
    second.module.eval()(torch.zeros(1, 4))
    second.module.train()
    torch.manual_seed(0)
    with pytest.warns(RuntimeWarning, match="Dropout masks"):
        epoch(second)


def test_an_old_seed_is_only_declared_on_a_device_whose_generator_is_not_watched():
    first = GlobalDraws(network(nn.Dropout()))
    first.of_ranks([GeneratorState.now()])
    for device, standing in (("cpu", "assumed"), ("meta", "declared")):
        second = GlobalDraws(network(nn.Dropout()).to(device))
        second.resume(*first.save())
        assert second.of_step(GeneratorState.now()) == {about.OWN_DRAWS: standing}


def test_a_checkpoint_with_no_step_since_the_last_hides_no_repeat():
    first = epoch(private(network(nn.Dropout())))
    second = resume(private(network(nn.Dropout())), first)
    generator = torch.get_rng_state()
    third = private(network(nn.Dropout()))
    torch.set_rng_state(generator)
    torch.rand(1)
    with pytest.warns(RuntimeWarning, match="Dropout masks"):
        epoch(resume(third, second))


def test_a_later_epoch_must_not_return_to_a_seed_from_before_the_restart():
    first = epoch(private(network(nn.Dropout())))
    second = resume(private(network(nn.Dropout())), first)
    torch.manual_seed(1)
    assert epoch(second).run.certify().grade == "certified"
    torch.manual_seed(0)
    with pytest.warns(RuntimeWarning, match="Dropout masks"):
        epoch(second)


def test_a_batch_that_was_drawn_before_the_resumption_is_not_fresh():
    first, second = epoch(private()), private()
    stale = next(iter(second.loader))
    with pytest.warns(RuntimeWarning, match="one fresh batch"):
        epoch(resume(second, first), [stale])


# Both runs took ten steps on the toy problem, and then spent 0.02 on a hold-out.
def test_the_runs_of_the_first_release_resume():
    stored = torch.load(ROOT / "tests/data/python_runs_1.pt", weights_only=True)
    toy = private()
    toy.module.load_state_dict(stored["opacus"]["model"])
    toy.run.load_state_dict(stored["opacus"]["run"])
    gap = epoch(toy).run.certify()
    assert information(gap) == pytest.approx([200, 20 * step_cost(0.1, 2)])
    assert (gap.grade, toy.run.steps, toy.run.ledger.spent) == ("certified", 20, 0.02)

    model = network()
    run = ObservedRun(model, torch.optim.SGD(model.parameters(), lr=0.1), loss_range=(0, 1))
    model.load_state_dict(stored["observed"]["model"])
    run.load_state_dict(stored["observed"]["run"])
    assert (run.steps, run.ledger.spent) == (10, 0.02)
