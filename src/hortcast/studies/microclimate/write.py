"""The study's report, ``results.csv`` and figure files."""

from pathlib import Path

import pandas as pd

from hortcast.charts.style import Chart
from hortcast.evaluation.replay import JOINT
from hortcast.glossary import label, unit
from hortcast.messages.values import rounded
from hortcast.networks.microclimate import count_flops, count_parameters
from hortcast.report.page import Block, Grid, Note, Section, Table, folded, render
from hortcast.studies.common import publish
from hortcast.studies.microclimate.budget import PAPER
from hortcast.studies.microclimate.figures import TITLES, figures
from hortcast.studies.microclimate.preprocessing import clean_as_published, ranges
from hortcast.studies.microclimate.protocols import PROTOCOLS, study_table
from hortcast.studies.microclimate.sampling import sampling_chart
from hortcast.studies.microclimate.study import Study
from hortcast.studies.microclimate.trials import NETWORKS, build
from hortcast.studies.microclimate.verdicts import Claims

_METRICS = {"rmse": "RMSE", "r2": "R²", "nll": "NLL", "coverage_90": "90 % coverage"}
_PUBLISHED = pd.DataFrame(
    {
        "Variable": ["Temperature (°C)", "Humidity (%)", "CO₂ (ppm)"],
        "RMSE": ["1.4", "2.73", "43.54"],
        "R²": ["0.95", "0.94", "0.92"],
        "NLL": ["1.00", "1.54", "3.71"],
        "90 % coverage": ["0.914", "0.892", "0.898"],
    }
)
_DIFFERENCE = (
    "Protocol “paper” shuffles overlapping windows before it splits them 72/18/10, so nearly every test hour has "
    "its neighbours, and often its own answer, in the training set; outliers and gaps are mended from both sides, "
    "and the scaling sees everything. Its scores say how well a network fills in a season that it has seen. "
    "Protocol “honest” trains on the first 72 %, validates on the next 18 % and tests on the last 10 %, cleaning "
    "and scaling from the past alone. Only its scores say how well a network forecasts. Both score measured hours only."
)
_CLAIMS = "For the probabilistic CNN. “Clearly” is a Diebold–Mariano test that passes at 5 % after Holm's correction."


def write_study(study: Study, out: Path) -> None:
    """Write ``report.html``, ``results.csv`` and ``figures/*.svg``."""
    table = study.table()
    charts = {protocol: figures(study, table, protocol) for protocol in PROTOCOLS}
    sampling = [sampling_chart(sampled)] if len(sampled := study.sampled()) else []
    title = "Microclimate study" + (f": {study.site.config.name}" if study.site.config.name else "")
    subtitle = f"Three hours ahead, after doi:10.3390/agriculture15232461. {study.budget}."
    files = {
        f"{protocol}-{name}": chart for protocol in PROTOCOLS for name, chart in charts[protocol].items()
    }
    if sampling:
        files["correlation-by-sampling"] = sampling[0]
    publish(
        out, render(title, subtitle, _sections(study, table, charts, sampling)), {"results": table}, files
    )


def _sections(
    study: Study, table: pd.DataFrame, charts: dict[str, dict[str, Chart]], sampling: list[Chart]
) -> list[Section]:
    def pairs(*starts: str) -> list[Grid]:
        names = [name for name in charts["paper"] if name.startswith(starts)]
        return [Grid([charts[protocol][name] for protocol in PROTOCOLS]) for name in names]

    window, hourly = study.budget.featured_window, study_table(study.site)[0]
    scores = table[table["metric"].isin(_METRICS)]
    featured = scores[scores["window"].fillna(window) == window]
    protocols: list[Block] = [
        None
        if study.budget == PAPER
        else Note(f"{study.budget}. The paper runs 1,000 epochs, with five seeds."),
        _DIFFERENCE,
        f"Means over seeds, with a window of {window} hours. ± is the standard deviation between seeds. "
        "hortcast's default is fitted once, and like the networks gets hourly means and no weather ahead.",
        *_score_tables(featured),
        Table(_PUBLISHED, "As published for the probabilistic CNN, on other data: strawberries in Korea."),
    ]
    verdicts = pd.DataFrame({f"Under “{name}”": Claims(study, table, name).verdicts() for name in PROTOCOLS})
    every_window = folded("Every window", *_score_tables(scores))
    tests = [folded(f"Protocol “{name}”", _comparisons(study, name)) for name in PROTOCOLS]
    outliers = clean_as_published(hourly)[1]
    inputs = Table(ranges(hourly, outliers), "Ranges, and outliers beyond 5σ of a 24-hour STL.")
    return [
        Section("Two protocols", protocols),
        Section("The paper's claims", [Table(verdicts.rename_axis("Claim").reset_index(), _CLAIMS)]),
        Section("Accuracy", [*pairs("rmse", "predicted", "training"), every_window]),
        Section("Significance", tests),
        Section("Importance", pairs("importance")),
        Section("Uncertainty and correlation", [*pairs("sigma", "correlation"), Grid(sampling)]),
        Section("Data and networks", [inputs, _sizes(study)]),
    ]


def _score_tables(scores: pd.DataFrame) -> list[Table]:
    tables = []
    for target, rows in scores.groupby("target", sort=False):
        names = rows["model"].map(TITLES)
        if rows["window"].nunique() > 1:
            names += (", " + rows["window"].astype("string") + " h").fillna("")
        groups = rows.groupby([names.rename("Model"), "metric", "protocol"], sort=False)
        means = groups["value"].agg(_with_spread).unstack([1, 2], sort=False)
        shown = {
            f"{heading}, {protocol}": means[metric, protocol]
            for metric, heading in _METRICS.items()
            for protocol in PROTOCOLS
            if metric in means
        }
        caption = "All variables together" if target == JOINT else f"{label(target)} ({unit(target)})"
        tables.append(Table(pd.DataFrame(shown).reset_index(), caption))
    return tables


def _with_spread(values: pd.Series) -> str:
    mean, spread = rounded([values.mean(), values.std() if values.nunique() > 1 else 0])
    return f"{mean} ± {spread}" if values.nunique() > 1 else mean


def _comparisons(study: Study, protocol: str) -> Table:
    tests = study.comparisons(protocol)
    better = tests["model"].where(tests["estimate"] < 0, tests["against"]).map(TITLES)
    shown = {
        "Variable": tests["target"].map(label),
        "Model": tests["model"].map(TITLES),
        "Against": tests["against"].map(TITLES),
        "t": tests["statistic"],
        "p, Holm": tests["p_holm"],
        "Better at 5 %": better.where(tests["p_holm"] < 0.05, "Neither"),
    }
    return Table(
        pd.DataFrame(shown), "Diebold–Mariano tests of squared errors, allowing for autocorrelation."
    )


def _sizes(study: Study) -> Table:
    rows = []
    for model in NETWORKS:
        own, as_published = study.featured("paper", model)[0], build(model, 45)
        published = count_parameters(as_published), count_flops(as_published, 24) / 1e6
        rows.append((TITLES[model], own["parameters"], own["flops"] / 1e6, *published))
    columns = ["Network", "Parameters", "MFLOPs", "Parameters, 45 inputs", "MFLOPs, 45 inputs, 24 h"]
    return Table(
        pd.DataFrame(rows, columns=columns),
        f"With this site's {study.datasets['paper'].features.shape[1]} inputs, and with the paper's 45, "
        "for which it reports 3.86 MFLOPs for the probabilistic CNN.",
    )
