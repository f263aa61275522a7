"""Wall time and peak memory of whole commands on the cucumber Reference compartment, beside importing torch."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil

COMMANDS = {
    "run": ["run"],
    "run-cnn": ["run", "--model", "cnn"],
    "microclimate": ["study", "microclimate", "--quick"],
    "yield-energy": ["study", "yield-energy", "--quick"],
    "yield-energy-alone": ["study", "yield-energy", "--quick", "--workers", "1"],
}
SAMPLE_SECONDS = 0.25


def megabytes_of_all(pid):
    """Of a process and all that it started. Where the system can tell, pages that they share count once."""
    total, parent = 0, psutil.Process(pid)
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.Error):
            memory = process.memory_full_info()
            total += getattr(memory, "pss", memory.rss)
    return total / 2**20


def measure(*arguments):
    """Seconds, and the peaks in MB of the largest process and of all together."""
    started, together = time.perf_counter(), 0
    process = subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL)
    with ThreadPoolExecutor(1) as waiter:
        ended = waiter.submit(os.wait4, process.pid, 0)
        while not wait([ended], SAMPLE_SECONDS).done:
            with suppress(psutil.NoSuchProcess):
                together = max(together, megabytes_of_all(process.pid))
    _, status, usage = ended.result()
    if status:
        raise SystemExit(f"{arguments} failed")
    largest = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, largest, max(together, largest)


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
    for name, (seconds, largest, together) in results.items():
        imports = seconds / results["import torch"][0]
        print(
            f"{name}: {seconds:.1f} s ({imports:.1f} imports), {largest:.0f} MB a process, {together:.0f} MB in all"
        )


if __name__ == "__main__":
    main()
