"""Theorem 5's certificate for training with Opacus. Proof note: docs/proofs/opacus.md."""

from shiftcert.opacus._history import certify_accountant
from shiftcert.opacus._run import OpacusRun

__all__ = ["OpacusRun", "certify_accountant"]
