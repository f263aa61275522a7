"""Make the weights with which the evidence for faults is weighed.

    python benchmarks/fault_weights.py --out src/hortcast/weights/faults.safetensors

They learn from simulated houses, and from faults that are made from the 12 real compartments with setpoints. It takes
some minutes on one core. With ``--folds FOLDER`` it also writes, for each crop, weights that have seen none of it.
"""

import argparse
import os
import sys
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

from hortcast.simulate.faults import faulty_houses
from hortcast.training.fault_records import with_faults
from hortcast.training.faults import examples_of, together, train, write

SHARED = Path(os.environ.get("HORTCAST_SHARED", Path(__file__).parents[2] / "shared"))
sys.path.insert(0, str(SHARED / "benchmark"))

import referee_plan  # noqa: E402

BATCHES, HOUSES, DAYS = 8, 250, 36  # of simulated houses
PASSES = 20  # over each real compartment, each with other faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--folds", type=Path)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    houses = (house for seed in range(BATCHES) for house in faulty_houses(HOUSES, DAYS, seed))
    simulated = together(part for house in houses for part in examples_of(house, rng))
    real = {
        name: together(part for _ in range(PASSES) for part in examples_of(with_faults(table, rng), rng))
        for name, table in referee_plan.tables().items()
    }
    write(train([simulated, together(real.values())]), options.out)
    for crop in {name.partition("-")[0] for name in real} if options.folds else ():
        options.folds.mkdir(exist_ok=True)
        others = together(examples for name, examples in real.items() if not name.startswith(crop))
        write(train([simulated, others]), options.folds / f"{crop}.safetensors")


if __name__ == "__main__":
    main()
