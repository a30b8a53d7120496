"""usage: installed.py DIRECTORY...

Run by tools/test_wheel.sh: checks that the installed package has no need of these directories.
"""

import importlib.metadata
import os
import sys
from pathlib import Path

import numpy as np

import lanewise as lw

x = np.arange(4, dtype=np.float32)
assert lw.kernels.sum(x) == 6
assert lw.load("example.kernel").standardize(x)[1] == np.sqrt(np.float32(1.25))

files = importlib.metadata.files("lanewise")
tops = {file.parts[0] for file in files} - {".."}
assert tops == {"lanewise", f"lanewise-{lw.__version__}.dist-info"}, tops
assert {"kernels.pyi", "py.typed", "highway.txt"} <= {file.name for file in files}

mapped = Path("/proc/self/maps").read_text()
for directory in sys.argv[1:]:
    assert f" {directory}/" not in mapped, f"the process has loaded something from {directory}"
    for file in files:
        if file.parts[0] == "lanewise":
            assert os.fsencode(f"{directory}/") not in file.read_binary(), (file, directory)
