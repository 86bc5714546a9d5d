"""Summarises the shards of a log in two processes, and merges the summaries."""

import dask.dataframe as dd
import traffic
from distributed import Client

import shiftcert.dask

if __name__ == "__main__":
    reference = traffic.day(0)
    for number in range(1, 5):
        traffic.day(number).to_parquet(f"log-{number}.parquet")

    with Client(n_workers=2, host="127.0.0.1", dashboard_address=None):  # type: ignore[no-untyped-call]
        log = dd.read_parquet("log-*.parquet")
        monitor = shiftcert.dask.summarise_log(reference, log, limit=0.25)
    shiftcert.write_certificates("windows.jsonl", monitor.reports())
