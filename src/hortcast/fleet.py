"""``hortcast run`` for many greenhouses: one job a site, and a page that links their reports."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hortcast import __version__
from hortcast.config import Settings, load_config, load_toml, zone_name
from hortcast.errors import InputError
from hortcast.ingest import sound, survey
from hortcast.ingest.files.finding import SITE_FILE
from hortcast.jobs import Finished, fingerprint, run_jobs
from hortcast.names import site_name
from hortcast.output import jsonable, write_json, write_text
from hortcast.pipeline.run import SUMMARY_VERSION, run
from hortcast.report.page import Link, render, with_notice
from hortcast.report.status import House, index_sections, status_section
from hortcast.results import INDEX, MODELS, REPORT, RUN_FILES, SUMMARY, claim, publishing
from hortcast.status import Status, by_age, failed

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
            raise ValueError("two sites differ only in letter case, and would share a folder. Rename one")
        return self


@dataclass(frozen=True)
class _Job:
    name: str
    paths: list[Path]
    config: Path | None
    timezone: str | None
    default_timezone: str | None
    compartment: str | None
    out: str
    seed: int
    config_is_shared: bool


def run_fleet(
    fleet_file: str | Path, out: str | Path, scheduler: str | None = None, seed: int = 0
) -> Finished:
    """Write each site's results to ``out/NAME`` and an index to ``out/index.html``.

    A site whose exports, settings and results are as the last run left them is not run again.
    """
    fleet, home, folder = (
        load_toml(Path(fleet_file), Fleet),
        Path(fleet_file).absolute().parent,
        Path(out).absolute(),
    )
    configs = {name: _site_file(member, fleet, home) for name, member in fleet.sites.items()}
    jobs = {
        name: _Job(
            name,
            [home / path.expanduser() for path in member.paths],
            configs[name],
            member.timezone,
            fleet.timezone,
            member.compartment,
            str(folder / name),
            seed,
            list(configs.values()).count(configs[name]) > 1,
        )
        for name, member in fleet.sites.items()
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
    about = f"{len(finished.results)} of {len(jobs)} sites were forecast, each from where its data ends."
    with publishing(folder, [INDEX]) as scratch:
        write_text(scratch / INDEX, render("Fleet", about, index_sections(houses_of(finished), "Site")))
    return finished


def houses_of(finished: Finished) -> list[House]:
    """Each site's status and risks, as of now."""
    houses = [House(_link(name), failed(why), []) for name, why in finished.failures.items()]
    for name, result in finished.results.items():
        risks = result["summary"]["risks"] or {"risks": [], "not_judged": []}
        houses.append(
            House(_link(name), _status_now(result["summary"]), risks["risks"], len(risks["not_judged"]))
        )
    return houses


def _link(name: str) -> Link:
    return Link(name, f"{name}/{REPORT}")


def _status_now(summary: dict[str, Any]) -> Status:
    status = Status.from_dict(summary["status"])
    if not status.is_current:
        return status
    return by_age("climate", pd.Timestamp(summary["climate"]["start"]), pd.Timestamp.now("UTC")) & status


def _claim_folders(jobs: dict[str, _Job], folder: Path) -> None:
    """Refuse, before any work, to write among any site's exports or over a file that is not hortcast's."""
    inputs = {path.resolve() for job in jobs.values() for path in (*job.paths, job.config) if path}
    for out in (Path(job.out).resolve() for job in jobs.values()):
        if clash := next(
            (path for path in inputs if path.is_relative_to(out) or out.is_relative_to(path)), None
        ):
            raise InputError(
                f"Results in {out} would lie among your own files in {clash}. Give another folder to --out."
            )
        claim(out, RUN_FILES)
    claim(folder, [INDEX])


def _mark_failed(name: str, folder: Path, why: str) -> None:
    """Put the failure at the head of a site's report and summary. What an earlier run found stays below it."""
    status = failed(why)
    report, summary = (folder / file for file in _MARKED)
    earlier = (
        json.loads(summary.read_bytes())
        if summary.exists()
        else {"version": SUMMARY_VERSION, "hortcast": __version__}
    )
    for part in (
        earlier,
        *(part for part in earlier.values() if isinstance(part, dict) and "status" in part),
    ):
        part["status"] = status.to_dict()
    outdated = ["All that follows is from an earlier run, and is no longer current."] * ("quality" in earlier)
    page = render(name, "", [status_section({"climate": status}, outdated)])
    if outdated and report.exists():
        page = with_notice(report.read_text(encoding="utf-8"), page)
    with publishing(folder, _MARKED) as scratch:
        write_text(scratch / report.name, page)
        write_json(scratch / summary.name, earlier)


def _site_file(member: Member, fleet: Fleet, home: Path) -> Path | None:
    """The one that the site names, or else the one among its exports, or else the fleet's."""
    beside = (file for path in member.paths if (file := home / path.expanduser() / SITE_FILE).is_file())
    chosen = member.config or next(beside, None) or fleet.config
    return home / chosen.expanduser() if chosen else None


def _run_site(job: _Job) -> dict[str, Any]:
    config = load_config(job.config)
    config = config.model_copy(update={"name": job.name})
    timezone = job.timezone or config.timezone or job.default_timezone
    site = sound(survey(job.paths, timezone, config, job.compartment, shared=job.config_is_shared))
    summary = jsonable(run(site, Path(job.out), seed=job.seed))
    return {"summary": summary, "written": _written(Path(job.out))}


def _written(folder: Path) -> str:
    return fingerprint([folder / REPORT, folder / SUMMARY, folder / MODELS, *sorted(folder.glob("*.csv"))])
