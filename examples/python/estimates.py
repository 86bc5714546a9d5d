"""Finds which column has shifted, and shows that an estimate stays an estimate."""

import numpy as np
import pandas as pd

import shiftcert
from shiftcert import estimators

random = np.random.default_rng(0)
train = pd.DataFrame({"age": random.normal(40, 10, 3000), "pay": random.normal(0, 1, 3000)})
deploy = pd.DataFrame({"age": random.normal(45, 10, 3000), "pay": random.normal(0, 1, 3000)})
risk = shiftcert.certify_holdout(random.random(3000) < 0.1)

kl = estimators.divergence(train, deploy, method="gaussian", by_column=True)
print(kl.value, [(part.column, part.alone) for part in kl.columns])

shift = shiftcert.KlTrainDeploy.from_samples(train=train, deploy=deploy, method="gaussian")
print(shiftcert.carry_across_shift(risk, shift).grade)  # estimate
