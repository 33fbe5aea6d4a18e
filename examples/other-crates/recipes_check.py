"""Has NumPy and SciPy judge the recipes. The argument is the path of the built program."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse

rng = np.random.default_rng(0)
a, batch = rng.standard_normal((5, 3)), rng.standard_normal((2, 3, 4)).astype("f4")
# The entries are unsorted, and some are repeated.
graph = scipy.sparse.coo_array((rng.random(40), rng.integers(0, 6, (2, 40))), shape=(6, 7))
times = np.array(["1969-07-20T20:17:40.000001", "2024-02-29"], "M8[us]")
span = np.timedelta64(-1500, "us")

for order in [np.ascontiguousarray, np.asfortranarray]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "a.npy", order(a))
        np.save(folder / "batch.npy", order(batch))
        np.save(folder / "times.npy", times)
        np.save(folder / "span.npy", span)
        scipy.sparse.save_npz(folder / "graph.npz", graph)
        subprocess.run([Path(sys.argv[1]).resolve()], cwd=folder, check=True)

        for crate, wanted in {
            "nalgebra": a[1:],
            "faer": a[1:],
            "candle": batch.sum(1),
        }.items():
            found = np.load(folder / f"{crate}.npy")
            np.testing.assert_allclose(found, wanted, 1e-5, err_msg=crate, strict=True)
        np.testing.assert_array_equal(np.load(folder / "later.npy"), times + span, strict=True)
        product = scipy.sparse.load_npz(folder / "sprs.npz")
        np.testing.assert_allclose(product.toarray(), (graph @ graph.T).toarray(), strict=True)
