"""Write the typical years of real weather that pvlib ships as files for ``hortcast pretrain --weather``.

They are Greensboro, Sand Point and Miami, from the TMY3 and TMY2 sets of the US National Renewable Energy
Laboratory. It needs ``pip install pvlib``.
"""

import argparse
from pathlib import Path

import pandas as pd
import pvlib

from hortcast.storage.files import write_csv

DATA = Path(pvlib.__file__).parent / "data"
HOURS = pd.date_range("2001-01-01", periods=8760, freq="h", name="time")


def tmy3(name):
    year, _ = pvlib.iotools.read_tmy3(DATA / name, map_variables=True)
    return (
        year["temp_air"],
        year["relative_humidity"],
        year["ghi"],
        year["wind_speed"],
        year["Lprecip depth (mm)"] > 0,
    )


def tmy2(name):
    year, _ = pvlib.iotools.read_tmy2(DATA / name)
    rain = year["PresentWeather"].astype(int).astype(str).str.zfill(10).str[2] != "9"
    return year["DryBulb"] / 10, year["RHum"], year["GHI"], year["Wspd"] / 10, rain


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    folder = parser.parse_args().out
    years = {
        "greensboro": tmy3("723170TYA.CSV"),
        "sand-point": tmy3("703165TY.csv"),
        "miami": tmy2("12839.tm2"),
    }
    names = "temp_out", "relative_humidity_out", "radiation", "wind_speed", "rain"
    for place, columns in years.items():
        table = pd.DataFrame({name: x.to_numpy(float) for name, x in zip(names, columns, strict=True)}, HOURS)
        write_csv(folder / f"{place}.csv", table.reset_index())


if __name__ == "__main__":
    main()
