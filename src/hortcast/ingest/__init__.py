"""From exports to a ``Site``."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES
from hortcast.site import Site

_NAMES = {
    "temp_air": "tair", "relative_humidity": "rhair", "co2": "co2air", "humidity_deficit": "humdef",
    "temp_out": "tout", "relative_humidity_out": "rhout", "radiation": "iglob", "wind_speed": "windsp",
    "vent_lee": "ventlee", "vent_wind": "ventwind", "screen_energy": "enscr", "lamps": "assimlight",
    "screen_blackout": "blackscr blckscr", "pipe_rail": "pipelow tpipe", "pipe_grow": "pipegrow",
    "setpoint_heating": "heattemp_vip t_heat_vip heating_temp_vip", "setpoint_co2": "co2_vip",
    "setpoint_vent": "ventleew_vip t_ventlee_vip vent_templee_vip", "heat": "heating_energy",
    "electricity": "electricity_lamp", "water": "irr", "time": "ghtime %time date",
}  # fmt: skip


def read(
    paths: str | Path | Sequence[str | Path],
    timezone: str | None = None,
    config: str | Path | SiteConfig | None = None,
    compartment: str | None = None,
) -> Site:
    """Read files and folders of exports into one site."""
    settings = config if isinstance(config, SiteConfig) else SiteConfig()
    timezone = timezone or settings.timezone
    if timezone is None:
        raise InputError("The time zone is not known. Give --timezone.")
    given = [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]
    names = {alias: name for name, aliases in _NAMES.items() for alias in aliases.split()}
    fine, daily = [], []
    for path in [file for path in given for file in (sorted(path.iterdir()) if path.is_dir() else [path])]:
        table = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
        table = table.rename(columns=lambda name: names.get(name.strip().lower(), name.strip().lower()))
        if "time" not in table:
            continue
        time = table.pop("time")
        time = (
            pd.to_datetime(time, unit="D", origin="1899-12-30")
            if time.dtype.kind in "if"
            else pd.to_datetime(time)
        )
        table = table.apply(pd.to_numeric, errors="coerce").set_index(pd.DatetimeIndex(time).round("5min"))
        if "heat_cons" in table:
            table = table.assign(
                heat=table["heat_cons"] / 3.6, electricity=table["elechigh"] + table["eleclow"]
            )
        if "total_prod_cum" in table:
            table["harvest"] = table["total_prod_cum"].diff().round(9)
        if "proda" in table:
            table["harvest"] = (table["proda"] + table["prodb"]).iloc[1:]
        table = table.loc[table.index.notna(), [name for name in table if name in QUANTITIES]]
        if table.index.is_normalized:
            daily.append(table)
        else:
            table = table.tz_localize(timezone, ambiguous="NaT", nonexistent="NaT")
            fine.append(table[table.index.notna()].groupby(level=0).mean())
    hourly, days = (pd.concat(parts, axis=1, sort=True) if parts else None for parts in (fine, daily))
    return Site.from_frames(hourly, days, timezone=timezone, config=settings)
