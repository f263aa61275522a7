"""The study from a site to its results."""

from collections.abc import Iterator
from pathlib import Path

from hortcast.errors import InputError, NotEnoughData
from hortcast.glossary import label
from hortcast.jobs import run_jobs
from hortcast.messages import Message
from hortcast.networks.regressors.tiny_time_mixer import WeightsUnavailable, load_pretrained
from hortcast.quality.records import flag_notes
from hortcast.site import Site
from hortcast.studies.compass import with_wind_in_degrees
from hortcast.studies.yield_energy.budget import FULL, Budget
from hortcast.studies.yield_energy.examples import LONG_WEEKS, Examples
from hortcast.studies.yield_energy.fitting import Job, Settings, fit_and_explain, search, validation_loss
from hortcast.studies.yield_energy.outcome import EXPLAINER, Experiment, Fitted, Study
from hortcast.studies.yield_energy.phases import attend
from hortcast.studies.yield_energy.protocols import honest_examples, paper_examples
from hortcast.studies.yield_energy.table import ENERGY, Target, set_aside, targets_of
from hortcast.training.regression import REGRESSORS
from hortcast.training.tuning import tune


def run_study(
    site: Site,
    folder: Path,
    budget: Budget = FULL,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Tune, train, score and explain every network for every target that the site has, under both protocols.

    Finished jobs are kept in ``folder``, so an interrupted study goes on where it stopped.
    """
    site = with_wind_in_degrees(site)
    notes = flag_notes(set_aside(site)) + [
        f"{label(name)} was not read every day. The {len(days)} days over which its readings were spread are left out."
        for name, days in site.spread.items()
        if len(days)
    ]
    prepared = _prepare(site, budget, notes)
    models = available_models(notes)
    jobs = {f"{model}, {each.name}": Job(each, model, budget, 0) for model in models for each in prepared}
    searches = {name: search(job) for name, job in jobs.items()}
    tuned = tune(validation_loss, searches, budget.trials, folder, workers=workers, scheduler=scheduler)
    work = {
        f"{name}, seed {seed}": (Job(job.examples, job.model, budget, seed), tuned[name].best, seed == 0)
        for name, job in jobs.items()
        if tuned[name].trials
        for seed in range(budget.seeds)
    }
    finished = run_jobs(
        fit_and_explain, work, folder, workers=workers, scheduler=scheduler, label="Training and explaining"
    )
    experiments = {each.name: Experiment(each, {}) for each in prepared}
    for name, job in jobs.items():
        runs = [f"{name}, seed {seed}" for seed in range(budget.seeds)]
        if all(run in finished.results for run in runs):
            fitted = Fitted(tuned[name].best, [finished.results[run] for run in runs])
            experiments[job.examples.name].models[job.model] = fitted
        else:
            reasons = [finished.failures[run] for run in runs if run in finished.failures]
            notes.append(f"{name} failed and is left out. {(reasons or tuned[name].failures)[0]}")
    complete = [experiment for experiment in experiments.values() if experiment.rivals]
    if not complete:
        raise InputError(Message.joined(Message("study.nothing_trained"), notes[-1]))
    attending = dict(_attending(complete, budget, notes))
    finished = run_jobs(attend, attending, folder, workers=workers, scheduler=scheduler, label="Long windows")
    for name, result in finished.results.items():
        experiments[attending[name][0].examples.name].attended.append(result)
    notes += [f"{name} failed and is left out. {reason}" for name, reason in finished.failures.items()]
    return Study(complete, notes, budget)


def _attending(
    experiments: list[Experiment], budget: Budget, notes: list[str]
) -> Iterator[tuple[str, tuple[Job, Settings]]]:
    for experiment in (each for each in experiments if EXPLAINER in each.models):
        examples, long = experiment.examples, experiment.examples.over_the_crop()
        if not long.are_whole("test", long.lengths[0]).any():
            notes.append(f"{examples.name} has too short a record for attention over {LONG_WEEKS} weeks.")
            continue
        for seed in range(budget.seeds):
            work = Job(examples, EXPLAINER, budget, seed), experiment.models[EXPLAINER].settings
            yield f"Attention over {LONG_WEEKS} weeks, {examples.name}, seed {seed}", work


def _prepare(site: Site, budget: Budget, notes: list[str]) -> list[Examples]:
    if len(site.hourly) < 48 or site.hourly.drop(columns=list(ENERGY), errors="ignore").isna().all(axis=None):
        raise NotEnoughData(Message("study.no_readings"))
    prepared = []
    for target in _targets(site, budget, notes):
        for protocol, examples in (("paper", paper_examples), ("honest", honest_examples)):
            try:
                prepared.append(examples(site, target, budget.examples))
            except NotEnoughData as error:
                notes.append(f"{target.label} is left out of the {protocol} protocol: {error}.")
    if not prepared:
        raise NotEnoughData(Message.joined(Message("study.nothing_to_study"), *notes))
    return prepared


def _targets(site: Site, budget: Budget, notes: list[str]) -> list[Target]:
    targets = targets_of(site)
    if absent := [name for name in (*ENERGY, "harvest") if all(name != target.name for target in targets)]:
        notes.append(f"The data has no records of {' or '.join(absent)}. Add them to have them studied.")
    harvests = [target for target in targets if target.task == "yield"]
    beyond = harvests[budget.cultivars :] if budget.cultivars else []
    if beyond:
        names = ", ".join(target.cultivar for target in beyond)
        notes.append(
            f"The {budget.name} budget takes the {budget.cultivars} largest cultivars, and not {names}."
        )
    return [target for target in targets if target not in beyond]


def available_models(notes: list[str]) -> list[str]:
    """The regressors, less TinyTimeMixer, with a note, if its weights cannot be had."""
    try:
        load_pretrained()
    except WeightsUnavailable as error:
        notes.append(f"TinyTimeMixer is left out. {error}")
        return [model for model in REGRESSORS if model != "TinyTimeMixer"]
    return list(REGRESSORS)
