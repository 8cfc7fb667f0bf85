"""A fused function and a softmax over an array that is larger than a Dask cluster's memory.

python examples/dask_cluster.py
"""

import argparse

import dask
import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster

import xact
import xact.nn.functional as F

COLUMNS, BLOCK = 4096, (1024, 2048)  # so every row lies in two blocks
MEGABYTE = 10**6

gate = xact.fuse(lambda x, bias: F.silu(x + bias) * x)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1200, help="the size of the array")
    parser.add_argument("--worker-megabytes", type=int, default=500, help="each worker's memory limit")
    options = parser.parse_args()

    rows = options.megabytes * MEGABYTE // (4 * COLUMNS)
    rng = da.random.default_rng(0)
    x = rng.standard_normal((rows, COLUMNS), dtype=np.float32, chunks=BLOCK)
    bias = da.linspace(-1, 1, COLUMNS, dtype=np.float32, chunks=BLOCK[1])

    hidden = gate(x, bias)
    probabilities = F.softmax(hidden, axis=-1)
    worst_total = xact.max(xact.abs(xact.subtract(xact.sum(probabilities, axis=-1), 1)))

    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        memory_limit=options.worker_megabytes * MEGABYTE,
        host="127.0.0.1",
        dashboard_address=None,
    )
    with cluster, Client(cluster):
        print(f"{x.nbytes / MEGABYTE:.0f} MB of values on 2 workers of {options.worker_megabytes} MB each")
        print(f"every row of the softmax sums to 1 within {worst_total.compute():.1e}")
        sample, sample_bias, sample_hidden = dask.compute(x[:100], bias, hidden[:100])
    print(f"the same bits as on NumPy: {np.array_equal(sample_hidden, gate(sample, sample_bias))}")


if __name__ == "__main__":
    main()
