"""Made-up traffic for the examples: a calibrated classifier that grows less sure day by day."""

import numpy as np
import pandas as pd


def day(number: int, rows: int = 10_000) -> pd.DataFrame:
    random = np.random.default_rng(number)
    score = random.beta(0.2 + number / 20, 0.2 + number / 20, rows)
    return pd.DataFrame(
        {
            "id": number * rows + np.arange(rows),
            "window": f"day {number}",
            "score": score,
            "label": random.random(rows) < score,
        }
    )
