import subprocess
import sys
from pathlib import Path


def test_real_days_in_fast_time_lose_nothing_to_kills_of_the_service_and_the_broker(shared, program):
    program("mosquitto")
    script = Path(__file__).parents[3] / "benchmarks/season.py"
    run = subprocess.run(
        [sys.executable, script, "--days", "2", "--kills", "3"], capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert "Of 1,731 readings 1,731 are held as sent, and 1,731 were imported" in run.stdout
    assert "Of 2 days 2 had one briefing" in run.stdout
