"""Short forms of `./run bench robustness`, whose parts raise an error if a promise is broken."""

import unittest

from benchmarks.robustness.kills import kill_figures
from benchmarks.robustness.shortage import shortage_figures


class Survival(unittest.TestCase):
    def test_kills(self):
        self.assertGreater(kill_figures(kills=10, seed=1)["labels"], 0)

    def test_shortage(self):
        figures = shortage_figures(step=6)
        self.assertGreater(figures["commands_out_of_memory"], 0)
        self.assertGreater(
            figures["bodies_refused_for_memory"] + figures["server_exits_for_memory"], 0
        )
