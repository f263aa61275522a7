"""The study's report and results."""

from pathlib import Path

import pandas as pd

from hortcast.report.page import Bullets, Note, Section, Table, render
from hortcast.studies.across.folds import OTHER_CROPS, OWN, SAME_CROP
from hortcast.studies.across.study import Study
from hortcast.studies.common import publish
from hortcast.studies.microclimate.figures import TITLES

_TASKS = {"climate": "Climate, 3 h", "heat": "Heat, a day", "harvest": "Harvest, a week"}
_METHOD = (
    "Every model is tested on the same last part of each house. It learns from no house's last part, and from no "
    "day of the test, so that no neighbour gives the weather away. Heat is given the day's measured weather, and "
    "the harvest its pick dates.",
    "Own house: the RMSE over that of a naive forecast, as a geometric mean over houses, variables and seeds.",
    "Lost: how much higher the RMSE is after training on half of the crop's other houses, or on the other crops' "
    "houses. A negative figure is a gain.",
    "hortcast's climate model is tuned and calibrated on one of those houses. Its heat and harvest models learn "
    "from the house's own records at each forecast, and have nothing to carry over.",
)


def write_study(study: Study, out: Path) -> None:
    """Write ``report.html`` and ``results.csv``."""
    losses, houses = study.losses().reset_index(), study.results.drop_duplicates(["task", "crop", "house"])
    table = {
        "Task": losses["task"].map(_TASKS),
        "Houses": losses["task"].map(houses["task"].value_counts()),
        "Model": [TITLES.get(model, model) for model in losses["model"]],
        "Own house": losses[OWN],
    }
    for kind in (SAME_CROP, OTHER_CROPS):
        table[f"Lost, {kind}"] = losses[kind].map("{:+.0%}".format, na_action="ignore")
    section = Section("What is lost", [*map(Note, study.notes), Table(pd.DataFrame(table)), Bullets(_METHOD)])
    publish(out, render("Across greenhouses", f"{study.budget}.", [section]), {"results": study.results}, {})
