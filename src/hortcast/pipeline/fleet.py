"""``hortcast run`` for many greenhouses: one job a site, and a page that links their reports."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hortcast import __version__
from hortcast.config import Settings, load_config, load_toml, zone_name
from hortcast.errors import InputError
from hortcast.evaluation.status import Status, by_age, failed
from hortcast.ingest import sound, survey
from hortcast.ingest.files.finding import SITE_FILE
from hortcast.ingest.weather_file import read_weather
from hortcast.jobs import Finished, fingerprint, run_jobs
from hortcast.messages import IN_REPORT, Message
from hortcast.periods import HOUR
from hortcast.pipeline.run import run, under_way_in
from hortcast.pipeline.summary import SUMMARY_VERSION
from hortcast.report.comparison import comparison_section
from hortcast.report.downloads import comparison_table
from hortcast.report.page import Link, Note, Section, render, with_notice
from hortcast.report.status import House, Likeliest, index_sections, status_section
from hortcast.site import Site
from hortcast.steering.comparison.compare import compare
from hortcast.storage.files import jsonable, write_csv, write_json, write_text
from hortcast.storage.names import as_site_name, site_name
from hortcast.storage.results import (
    COMPARISON,
    INDEX,
    INDEX_FILES,
    MODELS,
    REPORT,
    RUN_FILES,
    SUMMARY,
    claim,
    publishing,
)
from hortcast.targets import target_named

_MARKED = (REPORT, SUMMARY)
_Zone = Annotated[str, AfterValidator(zone_name)] | None


class Member(Settings):
    """One site of the fleet file. Its paths are relative to that file."""

    paths: Annotated[list[Path], BeforeValidator(lambda it: [it] if isinstance(it, str) else it)] = Field(
        min_length=1
    )
    config: Path | None = None
    timezone: _Zone = None
    compartment: str | None = None


class Fleet(Settings):
    """The fleet file. ``config`` and ``timezone`` hold for the sites that give none of their own."""

    version: Literal[1] = 1
    config: Path | None = None
    timezone: _Zone = None
    sites: dict[Annotated[str, AfterValidator(site_name)], Member] = Field(min_length=1)

    @model_validator(mode="after")
    def _folders_differ(self) -> Self:
        if len({name.casefold() for name in self.sites}) < len(self.sites):
            raise ValueError(Message("command.same_folder"))
        return self


@dataclass(frozen=True)
class Options:
    """What holds for every site."""

    seed: int = 0
    weather: Path | None = None
    picks: tuple[date, ...] = ()
    model: str = "default"


@dataclass(frozen=True)
class _Job:
    """A member with absolute paths. ``out`` is a string, since a job's paths count as its inputs."""

    name: str
    member: Member
    default_timezone: str | None
    config_is_shared: bool
    out: str
    options: Options


Period = tuple[date | None, date | None]


def run_fleet(
    fleet_file: str | Path,
    out: str | Path,
    scheduler: str | None = None,
    seed: int = 0,
    period: Period = (None, None),
) -> Finished:
    """Write each site's results to ``out/NAME``, and an index that compares the sites over a ``period``.

    A site whose exports, settings and results are as the last run left them is not run again.
    """
    fleet, home = load_toml(Path(fleet_file), Fleet), Path(fleet_file).absolute().parent
    return run_members(fleet, home, Path(out), Options(seed), scheduler, period)


def fleet_of(
    paths: list[Path], compartments: Sequence[str], timezone: str | None, config: Path | None
) -> Fleet:
    """The fleet that the compartments of some exports make."""
    members: dict[str, Member] = {}
    for compartment in compartments:
        name = as_site_name(compartment)
        while name.casefold() in map(str.casefold, members):
            name = f"{name[:60]} {len(members) + 1}"
        members[name] = Member(paths=paths, compartment=compartment, timezone=timezone, config=config)
    return Fleet(sites=members)


def run_members(
    fleet: Fleet, home: Path, out: Path, options: Options, scheduler: str | None, period: Period
) -> Finished:
    """As ``run_fleet``, with paths that are relative to ``home``."""
    folder = out.absolute()
    members = {name: _located(member, fleet, home) for name, member in fleet.sites.items()}
    users = Counter(member.config for member in members.values())
    jobs = {
        name: _Job(name, member, fleet.timezone, users[member.config] > 1, str(folder / name), options)
        for name, member in members.items()
    }
    _claim_folders(jobs, folder)
    finished = run_jobs(
        _run_site,
        jobs,
        folder / ".jobs",
        scheduler=scheduler,
        label="Sites",
        still_holds=lambda name, result: (
            result["written"] == _written(folder / name)
            and _status_now(result["summary"]).state == result["summary"]["status"]["state"]
        ),
    )
    for name, why in finished.failures.items():
        _mark_failed(name, folder / name, why)
    about = Message("command.fleet_forecast", done=len(finished.results), count=len(jobs))
    sections, sites = index_sections(houses_of(finished)), {}
    for name in sorted(jobs, key=str.casefold) if len(jobs) > 1 else ():
        with suppress(InputError, OSError):  # its own job has told why
            sites[name] = replace(_site_of(jobs[name]), fine=None)
    with publishing(folder, INDEX_FILES) as scratch:
        if len(sites) > 1:
            try:
                comparison = compare(sites, *period)
                sections.append(comparison_section(comparison, IN_REPORT))
                write_csv(scratch / COMPARISON, comparison_table(comparison, IN_REPORT))
            except InputError as reason:
                sections.append(Section(Message("compare.title"), [Note(reason.message)]))
        write_text(scratch / INDEX, render(Message("command.fleet"), about, sections))
    return finished


def houses_of(finished: Finished) -> list[House]:
    """Each site's status and risks, as of now."""
    houses = [House(_link(name), failed(why)) for name, why in finished.failures.items()]
    for name, result in finished.results.items():
        summary = result["summary"]
        house = House(_link(name), _status_now(summary))
        if risks := summary["risks"]:
            likeliest = (Likeliest(*(risk[key] for key in Likeliest._fields)) for risk in risks["risks"])
            age = (pd.Timestamp.now("UTC") - pd.Timestamp(risks["start"])) / HOUR
            house = replace(
                house, risk=next(likeliest, None), not_judged=len(risks["not_judged"]), age_hours=age
            )
        houses.append(replace(house, faults=[(it["label"], it["statement"]) for it in under_way_in(summary)]))
    return houses


def _link(name: str) -> Link:
    return Link(name, f"{name}/{REPORT}")


def _status_now(summary: dict[str, Any]) -> Status:
    status = Status.from_dict(summary["status"])
    if not status.is_current:
        return status
    data_end = pd.Timestamp(summary["climate"]["start"])
    return by_age(target_named("climate"), data_end, pd.Timestamp.now("UTC")) & status


def _claim_folders(jobs: dict[str, _Job], folder: Path) -> None:
    """Refuse, before any work, to write among any site's exports or over a file that is not hortcast's."""
    members = [job.member for job in jobs.values()]
    inputs = {path.resolve() for member in members for path in (*member.paths, member.config) if path}
    for out in (Path(job.out).resolve() for job in jobs.values()):
        for path in inputs:
            if path.is_relative_to(out) or out.is_relative_to(path):
                raise InputError(Message("command.out_among_inputs", out=out, path=path))
        claim(out, RUN_FILES)
    claim(folder, INDEX_FILES)


def _mark_failed(name: str, folder: Path, why: str) -> None:
    """Put the failure at the head of a site's report and summary. What an earlier run found stays below it."""
    status = failed(why)
    report, summary = (folder / file for file in _MARKED)
    earlier: dict[str, Any] = {"version": SUMMARY_VERSION, "hortcast": __version__}
    if summary.exists():
        earlier = json.loads(summary.read_bytes())
    targets = [part for part in earlier.values() if isinstance(part, dict) and "status" in part]
    for part in (earlier, *targets):
        part["status"] = status.to_dict()
    outdated = [Message("command.earlier_run")] if "quality" in earlier else []
    page = render(name, "", [status_section({"climate": status}, outdated)])
    if outdated and report.exists():
        page = with_notice(report.read_text(encoding="utf-8"), page)
    with publishing(folder, _MARKED) as scratch:
        write_text(scratch / report.name, page)
        write_json(scratch / summary.name, earlier)


def _located(member: Member, fleet: Fleet, home: Path) -> Member:
    """With absolute paths. Its site file is the one it names, or else that among its exports, or else the fleet's."""
    paths = [home / path.expanduser() for path in member.paths]
    beside = (path / SITE_FILE for path in paths if (path / SITE_FILE).is_file())
    config = member.config or next(beside, None) or fleet.config
    return member.model_copy(update={"paths": paths, "config": config and home / config.expanduser()})


def _site_of(job: _Job) -> Site:
    member, weather, is_shared = job.member, job.options.weather, job.config_is_shared
    config = load_config(member.config).model_copy(update={"name": job.name})
    zone = member.timezone or config.timezone or job.default_timezone
    return sound(survey(member.paths, zone, config, member.compartment, weather=weather, shared=is_shared))


def _run_site(job: _Job) -> dict[str, Any]:
    site, options, out = _site_of(job), job.options, Path(job.out)
    weather, picks = read_weather(options.weather, site), options.picks or None
    summary = run(site, out, model=options.model, weather=weather, picks=picks, seed=options.seed)
    return {"summary": jsonable(summary), "written": _written(out)}


def _written(folder: Path) -> str:
    return fingerprint([folder / REPORT, folder / SUMMARY, folder / MODELS, *sorted(folder.glob("*.csv"))])
