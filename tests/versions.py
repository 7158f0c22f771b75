"""Which NumPy and SciPy are installed, for the tests that take their expected values from them."""

import numpy as np
import scipy

NUMPY = np.lib.NumpyVersion(np.__version__)
SCIPY = np.lib.NumpyVersion(scipy.__version__)

# SciPy 1.16 gives these the values at poles and outside their domains that the library has.
OUTDATED_SPECIAL = {"chdtrc", "gammasgn"} if SCIPY < "1.16.0" else set()
