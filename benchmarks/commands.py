"""Wall time and peak memory of whole commands on the cucumber Reference compartment, beside importing torch."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COMMANDS = {
    "run": ["run"],
    "run-cnn": ["run", "--model", "cnn"],
    "microclimate": ["study", "microclimate", "--quick"],
    "yield-energy": ["study", "yield-energy", "--quick"],
}


def measure(*arguments):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return time.perf_counter() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--commands", nargs="+", choices=COMMANDS, default=list(COMMANDS))
    options = parser.parse_args()
    crop = options.shared / "data/cucumber-2018"
    results = {"import torch": measure("-c", "import torch"), "--help": measure("-m", "hortcast", "--help")}
    for name in options.commands:
        with tempfile.TemporaryDirectory() as out:
            inputs = crop / "Reference", crop / "meteo.csv", "--timezone", "Europe/Amsterdam", "--out", out
            results[name] = measure("-m", "hortcast", *COMMANDS[name], *inputs)
    for name, (seconds, megabytes) in results.items():
        print(
            f"{name}: {seconds:.1f} s ({seconds / results['import torch'][0]:.1f} imports), {megabytes:.0f} MB"
        )


if __name__ == "__main__":
    main()
