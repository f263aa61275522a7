"""The ``hortcast`` command. Commands import what they need when they run, so that help is instant."""

import atexit
import gc
import os
import sys

import typer

from hortcast.cli import run, steps, systemd
from hortcast.cli.advise import advise
from hortcast.cli.diagnose import diagnose
from hortcast.cli.inspect import inspect
from hortcast.cli.people import link, reset_password
from hortcast.cli.pretrain import pretrain
from hortcast.cli.serve import backup, restore, serve
from hortcast.cli.steps import explain
from hortcast.cli.study import across, microclimate, yield_energy
from hortcast.cli.what_if import what_if
from hortcast.errors import InputError
from hortcast.messages import Message

app = typer.Typer(
    help="Forecast a greenhouse's climate, energy use and harvest from its raw exports.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (run.run, run.demo, steps.fit, steps.forecast, steps.backtest, steps.export, pretrain):
    app.command()(command)
app.command()(inspect)
app.command()(explain)
app.command("what-if")(what_if)
app.command()(advise)
app.command()(diagnose)
app.command()(serve)
app.command()(backup)
app.command()(restore)
app.command()(link)
app.command("reset-password")(reset_password)
service = typer.Typer(help="Keep `serve` running, as a service of systemd.", no_args_is_help=True)
app.add_typer(service, name="service")
service.command()(systemd.install)
service.command()(systemd.remove)
study = typer.Typer(help="Reproduce a published study on your own data.", no_args_is_help=True)
app.add_typer(study, name="study")
study.command()(microclimate)
study.command("yield-energy")(yield_energy)
study.command()(across)

_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_EXTRAS = {
    "study": ("captum", "huggingface_hub", "optuna", "sklearn", "statsmodels"),
    "service": (
        "apprise",
        "argon2",
        "fastapi",
        "paho",
        "platformdirs",
        "prometheus_client",
        "pyzstd",
        "uvicorn",
        "websockets",
    ),
    "fleet": ("dask", "distributed"),
    "onnx": ("onnx", "onnxruntime", "onnxscript"),
}


def main() -> None:
    """Run the command. What the user can mend ends with a message and status 2."""
    # By default torch's threads spin while they wait, which on a busy machine makes a run many times slower.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    # Searching the libraries' objects for garbage, as they load and again at the end, takes over a second.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    try:
        app()
    except (InputError, OSError) as error:
        _stop(str(error))
    except ModuleNotFoundError as error:
        for extra, modules in _EXTRAS.items():
            if str(error.name).partition(".")[0] in modules:
                _stop(Message("command.needs_extra", extra=extra))
        raise


def _stop(message: str) -> None:
    print(f"hortcast: {message}", file=sys.stderr)
    sys.exit(2)
