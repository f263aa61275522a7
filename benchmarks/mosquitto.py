"""A broker on loopback for the benchmarks of connections, and the size of a process on Linux."""

import json
import logging
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path
from typing import Any

from paho.mqtt import publish

logging.getLogger("paho").setLevel(logging.CRITICAL)  # `publish` logs its own disconnection as an error


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def memory_of(process: int) -> float:
    """Resident, in MiB."""
    return int(Path(f"/proc/{process}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024


class Broker:
    """It saves its sessions at each change, so that a kill loses none of what it has taken."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._port, self.process = folder, free_port(), None
        self.url = f"mqtt://127.0.0.1:{self._port}"
        (folder / "mosquitto.conf").write_text(
            f"listener {self._port} 127.0.0.1\nallow_anonymous true\nuser root\nlog_dest none\n"
            "persistence true\nautosave_on_changes true\nautosave_interval 1\n"
        )

    def start(self) -> None:
        program = shutil.which("mosquitto", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
        self.process = subprocess.Popen([program, "-c", "mosquitto.conf"], cwd=self._folder)
        while self.process.poll() is None:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self._port)) == 0:
                    return
            time.sleep(0.02)
        raise SystemExit("mosquitto did not start.")

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def publish(self, messages: list[tuple[str, dict[str, Any]]]) -> None:
        """Each topic's payload as JSON, at QoS 1."""
        if messages:
            packed = [(topic, json.dumps(payload), 1, False) for topic, payload in messages]
            publish.multiple(packed, "127.0.0.1", self._port)
