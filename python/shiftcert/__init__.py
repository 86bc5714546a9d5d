"""Risk certificates for training and for deployed models under distribution shift.

`shiftcert.torch`, `shiftcert.opacus` and `shiftcert.dask` are imported separately, as each needs
the library that it is named after.
"""

from shiftcert import _native, bounds, estimators
from shiftcert._certificate import Assumption, Certificate, Input
from shiftcert._certify import (
    carry_across_shift,
    certify_expected_gap,
    certify_holdout,
    certify_selection,
)
from shiftcert._evidence import KlTrainDeploy, Renyi2TrainDeploy, RowInformation
from shiftcert._files import write_certificates
from shiftcert._ledger import DeltaLedger
from shiftcert._monitor import LabelRequest, Monitor, Observed, summarise_log
from shiftcert._options import AuditPlan, Windows
from shiftcert._reports import RiskReport, WindowReport

__version__: str = _native.version

__all__ = [
    "Assumption",
    "AuditPlan",
    "Certificate",
    "DeltaLedger",
    "Input",
    "KlTrainDeploy",
    "LabelRequest",
    "Monitor",
    "Observed",
    "Renyi2TrainDeploy",
    "RiskReport",
    "RowInformation",
    "WindowReport",
    "Windows",
    "bounds",
    "carry_across_shift",
    "certify_expected_gap",
    "certify_holdout",
    "certify_selection",
    "estimators",
    "summarise_log",
    "write_certificates",
]
