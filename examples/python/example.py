"""Runs library kernels and a new one, and compares them with NumPy."""

from pathlib import Path

import numpy as np

import lanewise as lw

x = np.random.default_rng(0).standard_normal((64, 1000), dtype=np.float32)

# An output that is left out is allocated.
probabilities = lw.kernels.softmax(x)
np.testing.assert_allclose(probabilities, np.exp(x) / np.exp(x).sum(1, keepdims=True), rtol=1e-5)

# Views are used in place: this adds the odd columns to the even ones.
expected = x[:, ::2] + x[:, 1::2]
lw.kernels.accumulate(x[:, ::2], x[:, 1::2])
np.testing.assert_array_equal(x[:, ::2], expected)

# A spec is checked now, and compiled when it is first called.
mine = lw.load(Path(__file__).with_name("example.kernel"))
y, spread = mine.standardize(x, eps=0.0)
np.testing.assert_allclose(spread, x.std(1), rtol=1e-5)
np.testing.assert_allclose(y, (x - x.mean(1, keepdims=True)) / spread[:, None], atol=1e-5)

print(f"The results on {lw.target()} agree with NumPy's.")
