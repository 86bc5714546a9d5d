import numpy as np
import pytest
from support import ROOT

import shiftcert as sc

CLASSES = np.repeat(["cat", "dog", "emu", "fox", "gnu"], [900, 900, 50, 50, 50])
REFERENCE = {"prediction": CLASSES, "label": CLASSES}
WINDOWS = sc.Windows(seconds=10)


# The stored replica lost 3 rows of no known time, counted the reference's rows at second 100, and
# after closing that window refused 7 rows of second 0.
def test_a_state_of_the_first_release_keeps_its_pooled_classes_and_lost_rows():
    other = sc.Monitor(REFERENCE, windows=WINDOWS)
    other.observe({"prediction": ["cat"] * 20, "label": "cat", "time": 0})
    merged = sc.Monitor.merge([ROOT / "tests/data/monitor_state_pooled_1.bin", other])
    merged.close_windows()
    first, second = merged.reports()
    assert first.audited.bound == pytest.approx((3 + 7) / 30)
    assert second.audited.bound == pytest.approx(3 / 1953)
    assert "'emu', 'fox', 'gnu'" in str(second.transferred)
