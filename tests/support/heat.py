"""What examples/heat.c and analysis.c must compute, by numpy."""

import numpy as np

SIZE, STEPS = 37, 30


def serial_heat():
    """The same plate, whole, step by step."""
    y, x = np.indices((SIZE, SIZE))
    plate = 100 / (1 + ((x - 0.3 * SIZE) ** 2 + (y - 0.4 * SIZE) ** 2) / 16)
    for _ in range(STEPS):
        yield plate
        wide = np.pad(plate, 1)
        around = wide[:-2, 1:-1] + wide[2:, 1:-1] + wide[1:-1, :-2] + wide[1:-1, 2:]
        plate = plate + 0.2 * (around - 4 * plate)


def assert_analysis(output, plates):
    *lines, rate = output.splitlines()
    printed = [[float(word) for word in line.split()[5::2]] for line in lines]
    rows = np.indices((SIZE, SIZE))[0]
    expected = [[t.mean(), t.max(), (t * rows).sum() / t.sum()] for t in plates]
    np.testing.assert_allclose(printed, expected, rtol=1e-8)
    assert rate.endswith("GB/s")
