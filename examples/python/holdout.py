"""Certifies a model's error rate, carries it across a shift, and stores both certificates."""

import numpy as np

import shiftcert

random = np.random.default_rng(0)
labels = random.integers(0, 2, 5000)
predictions = np.where(random.random(5000) < 0.9, labels, 1 - labels)

risk = shiftcert.certify_holdout(predictions != labels, delta=0.05)
print(risk)

shift = shiftcert.KlTrainDeploy.declared(0.01, "last year's largest shift")
deployed = shiftcert.carry_across_shift(risk, shift)
print(deployed.grade, deployed.bound, deployed.terms)

np.save("held_out.npy", labels)
shiftcert.write_certificates("certificates.jsonl", [risk, deployed], data="held_out.npy")
