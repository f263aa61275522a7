"""``hortcast run`` for many greenhouses: one job a site, and a page that links their reports."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hortcast.config import Settings, load_config, load_toml, zone_name
from hortcast.crop.risk import in_words
from hortcast.ingest import sound, survey
from hortcast.ingest.files.finding import SITE_FILE
from hortcast.jobs import Finished, fingerprint, run_jobs
from hortcast.names import site_name
from hortcast.output import jsonable, write_text
from hortcast.pipeline.run import run
from hortcast.report.page import Bullets, Link, Section, Table, render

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
    finished = run_jobs(
        _run_site,
        jobs,
        folder / ".jobs",
        scheduler=scheduler,
        label="Sites",
        still_holds=lambda name, result: result["written"] == _written(folder / name),
    )
    write_text(folder / "index.html", _index(finished))
    return finished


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
    return fingerprint(
        [folder / "report.html", folder / "summary.json", folder / "models", *sorted(folder.glob("*.csv"))]
    )


def _index(finished: Finished) -> str:
    rows = sorted(
        (_row(name, result["summary"]) for name, result in finished.results.items()), key=lambda row: -row[0]
    )
    sections = []
    if finished.failures:
        sections.append(
            Section("Failed", [Bullets([f"{name}: {why}" for name, why in finished.failures.items()])])
        )
    if rows:
        table = Table(
            pd.DataFrame(row for _, row in rows), "Each forecast starts where that site's data ends."
        )
        sections.append(Section("Sites, by their highest risk", [table]))
    total = len(finished.results) + len(finished.failures)
    return render("Fleet", f"{len(finished.results)} of {total} sites have a report.", sections)


def _row(name: str, summary: dict[str, Any]) -> tuple[float, dict[str, Any]]:
    row = {"Site": Link(name, f"{name}/report.html"), "Highest risk": None, "Chance": None, "From": None}
    if "climate" in summary["not_forecast"]:
        return 2, row | {"Highest risk": "Not judged: the report has a question"}
    if not (part := summary.get("risks")) or not part["risks"]:
        return -1, row
    worst = part["risks"][0]
    start = f"{pd.Timestamp(part['start']):%Y-%m-%d %H:%M}"
    return worst["probability"], row | {
        "Highest risk": worst["label"],
        "Chance": in_words(worst["probability"]),
        "From": start,
    }
