"""What a certificate of an Opacus run rests on, and how each point stands."""

from typing import Literal, TypeAlias

import opacus

from shiftcert import _native
from shiftcert._certificate import Standing
from shiftcert._evidence import RowInformation

Schedule: TypeAlias = Literal["fixed_beforehand", "depends_on_data"]
Standings: TypeAlias = dict[str, Standing]

MECHANISM = "Each row's gradient was clipped, and each step's sum got fresh Gaussian noise."
BATCHES = "Each step took one fresh batch, just as the loader drew it."
ROWS_APART = "Each row's loss depends on that row and the weights alone."
INITIAL_WEIGHTS = "The initial weights and the settings do not depend on the counted rows."
OUTSIDE = "Nothing outside the model, such as features or preprocessing, learns from the rows."
UNDISTURBED = "Nothing changed the weights behind the run's back."
SCHEDULE = (
    "Learning rates, noise, clip norms, batches and the number of steps were fixed beforehand."
)
SAMPLER = "The loader's sampler chooses rows without looking at them."
SAME_ROWS = "Every rank holds the same data set in the same order."
SAME_WEIGHTS = "All ranks held the same weights at each step."
OWN_DRAWS = "Dropout masks and augmentations are fresh at each step and on each rank."
GHOST_NORMS = (
    "Ghost clipping's norms are those of the rows' gradients, and nothing else adds to them."
)
ROUNDING = "Rounding to 16 bits adds nothing to the influence of a row."
ALL_STEPS = "The run saw every step that Opacus's accountant recorded."
DROPPED = "A row whose gradient was not finite added none. The bound still covers it."
VERSION = "This version of Opacus clips and adds noise as 1.6 does."

# Checkpoints hold these keys, so that the sentences may be reworded.
TEXTS = {
    "mechanism": MECHANISM,
    "batches": BATCHES,
    "rows_apart": ROWS_APART,
    "initial_weights": INITIAL_WEIGHTS,
    "outside": OUTSIDE,
    "undisturbed": UNDISTURBED,
    "schedule": SCHEDULE,
    "sampler": SAMPLER,
    "same_rows": SAME_ROWS,
    "same_weights": SAME_WEIGHTS,
    "own_draws": OWN_DRAWS,
    "ghost_norms": GHOST_NORMS,
    "rounding": ROUNDING,
    "all_steps": ALL_STEPS,
    "dropped": DROPPED,
    "version": VERSION,
}
KEYS = {text: key for key, text in TEXTS.items()}

_ORDER = list(_native.Standing.__members__)


def weaken(standings: Standings, findings: Standings) -> Standings:
    """Returns those findings that were news."""
    news = {
        text: standing
        for text, standing in findings.items()
        if text not in standings or _ORDER.index(standing) > _ORDER.index(standings[text])
    }
    standings.update(news)
    return news


def of_every_run(schedule: Schedule) -> Standings:
    standings: Standings = {
        INITIAL_WEIGHTS: "assumed",
        OUTSIDE: "assumed",
        SCHEDULE: "assumed" if schedule == "fixed_beforehand" else "refuted",
    }
    if not opacus.__version__.startswith("1.6."):
        standings[VERSION] = "declared"
    return standings


def information(accountant: _native.NoiseAccountant, standings: Standings) -> RowInformation:
    listed = [(text, _native.Standing[standing]) for text, standing in standings.items()]
    return RowInformation._of(accountant.information(listed))
