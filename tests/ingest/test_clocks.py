import numpy as np
import pandas as pd
import pytest

import hortcast as hc
from hortcast.messages import Setting

AMSTERDAM = "Europe/Amsterdam"
DAY_FIRST = Setting(("date_order",), "dmy")


def zone_of_export(zone):
    return Setting(("files", "export.csv", "timezone"), zone, assumed=zone)


def utc(text):
    return pd.Timestamp(text, tz="UTC")


@pytest.mark.parametrize(
    "written",
    [
        *(
            "2024-03-14 15:05",
            "2024-03-14T15:05:00",
            "2024/3/14 15:05:00.000",
            "14-03-2024 15:05",
            "14.03.24 15:05",
        ),
        *(
            "3/14/2024 3:05 PM",
            "03/14/24 03:05:00 pm",
            "14/03/2024 3:05 p. m.",
            "14.03.2024 15.05.00",
            "14/03/2024 15h05",
        ),
        *(
            "14 Mar 2024 15:05",
            "14-mrt-2024 15:05",
            "March 14, 2024 3:05 PM",
            "14. März 2024, 15:05 Uhr",
            "14 de marzo de 2024 15:05",
        ),
        *(
            "Thu, 14 Mar 2024 15:05:00 GMT",
            "Thu Mar 14 15:05:00 2024",
            "2024년 3월 14일 15시 05분",
            "2024. 3. 14. 오후 3:05:00",
        ),
        *(
            "15:05 14/03/2024",
            "202403141505",
            "20240314150500",
            "20240314 1505",
            "20240314T150500Z",
            "2024-03-14_15-05-00",
        ),
        *("45365.62847", "1710428700", "1710428700000", "1710428700000000000", "2024-03-14T16:05:00+01:00"),
        *("2024-03-14 10:05:00 -0500", "2024-03-14 16:05:00 CET", "2024-03-14 20:35 GMT+5:30"),
    ],
)
def test_ways_to_write_a_time(read, written):
    site = read(f'Time,Temp\n"{written}",20.5\n')
    assert site.fine["temp_air"].to_dict() == {utc("2024-03-14 15:05"): 20.5}


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("Date,Time,Temp", "14-03-2024,15:05,20.5"),
        ("Uhrzeit,Temp,Datum", "15:05:00,20.5,14.03.2024"),
        ("Fecha,Hora,Temp", "14/03/2024,15:05,20.5"),
        ("Dato,Kl.,Temp", "14.03.2024,15.05,20.5"),
        ("Date,Time,,Temp", "3/14/2024,3:05,PM,20.5"),
        ("Date,Time,Temp", "20240314,1505,20.5"),
        ("Date,Time,Temp", "45365,0.628472,20.5"),
        ("Date,Time,Temp", "2024-03-14 00:00:00,15:05:00,20.5"),
        (",,Temp", "2024-03-14,15:05,20.5"),
        (",Temp", "45365.62847,20.5"),
        ("Temp", "2024-03-14 15:05,20.5"),
        ("Year,Month,Day,Hour,Minute,Temp", "2024,3,14,15,5,20.5"),
        ("Temp,Zeitstempel", "20.5,2024-03-14 15:05"),
        ('"Date Time, GMT+02:00",Temp', "2024-03-14 17:05,20.5"),
        ("Time (Asia/Seoul),Temp", "2024-03-15 00:05,20.5"),
        ("Time zone: UTC-3\nTime,Temp", "2024-03-14 12:05,20.5"),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_places_for_the_time(read, header, row):
    assert read(f"{header}\n{row}\n").fine.to_dict() == {"temp_air": {utc("2024-03-14 15:05"): 20.5}}


def test_midnight_and_noon_and_hour_24(read):
    site = read("Time,Temp\n2024-03-14 12:00 AM,10\n2024-03-14 12:00 PM,11\n2024-03-14 24:00,12\n")
    assert site.hourly["temp_air"].dropna().to_dict() == {
        utc("2024-03-14"): 10,
        utc("2024-03-14 12:00"): 11,
        utc("2024-03-15"): 12,
    }


def test_a_date_on_each_days_first_row_only(read):
    site = read("Date,Time,Temp\n2024-03-14,22:00,10\n,23:00,11\n2024-03-15,00:00,12\n,01:00,13\n")
    assert site.hourly["temp_air"].tolist() == [10, 11, 12, 13]


def test_times_that_mark_the_end_of_their_hour(read):
    site = read("Date,Hour,Temp\n2024-03-14,23,10\n2024-03-14,24,11\n2024-03-15,1,12\n", time_marks="end")
    assert site.hourly["temp_air"].idxmax() == utc("2024-03-15 00:00")


def test_a_time_zone_is_never_guessed(read, refused):
    with refused("times.no_zone", Setting(("timezone",), AMSTERDAM), file="export.csv"):
        read("Time,Temp\n2024-03-14 15:00,20\n", timezone=None)
    with refused("config.not_a_zone", example=AMSTERDAM):
        read("Time,Temp\n2024-03-14 15:00,20\n", timezone="Amsterdam")


@pytest.mark.parametrize("spelling", ["%d/%m/%Y %H:%M", "%m/%d/%Y %H:%M", "%y-%m-%d %H:%M"])
def test_an_unbroken_record_settles_day_and_month(write, climate, spelling):
    site = hc.read(write(climate("2024-03-04"), date_format=spelling), "UTC")
    assert site.hourly.index[[0, -1]].tolist() == [utc("2024-03-04"), utc("2024-03-06 23:00")]


def test_ambiguous_dates_are_asked_about(read, refused):
    rows = "Time,Temp\n03/04/2024 10:00,20\n03/04/2024 11:00,21\n"
    with refused("times.ambiguous_date", DAY_FIRST, date="03/04/2024 10:00"):
        read(rows)
    assert read(rows, date_order="dmy").hourly.index[0].month == 4
    assert read(rows.replace("Time", "Time (mm/dd/yyyy)")).hourly.index[0].month == 3
    with refused("times.ambiguous_date", DAY_FIRST):
        read("Date,Harvest (kg/m²)\n01/04/2024,0.5\n05/04/2024,0.4\n")


def test_a_file_like_it_settles_ambiguous_dates(write):
    paths = [
        write("Time,Temp\n01/04/2024 00:00,20\n", "a.csv"),
        write("Time,Temp\n31/03/2024 23:00,19\n", "b.csv"),
    ]
    assert hc.read(paths, "UTC").hourly["temp_air"].tolist() == [19, 20]


def test_dates_that_a_spreadsheet_half_converted(read):
    cells = ["2024-11-03", "2024-12-03", "13/03/2024", "14/03/2024"]
    site = read("Date,Heat (kWh/m²)\n" + "".join(f"{cell},1.{day}\n" for day, cell in enumerate(cells)))
    assert site.daily.index.strftime("%m-%d").tolist() == ["03-11", "03-12", "03-13", "03-14"]


@pytest.mark.parametrize("start", ["2024-03-30", "2024-10-26"])
@pytest.mark.parametrize("step", ["5min", "h"])
@pytest.mark.parametrize("order", ["oldest first", "newest first", "sorted as text"])
def test_clock_changes(read, climate, start, step, order):
    truth = climate(start, step=step)[["temp_air"]].tz_localize("UTC")
    local = truth.tz_convert(AMSTERDAM).tz_localize(None)
    rows = {
        "oldest first": local,
        "newest first": local[::-1],
        "sorted as text": local.sort_index(kind="stable"),
    }[order]
    site = read(rows, timezone=AMSTERDAM)
    assert site.hourly["temp_air"].to_dict() == pytest.approx(
        truth["temp_air"].resample("h").mean().to_dict()
    )


def test_a_logger_that_ignores_summer_time_is_noticed(read, climate, tells):
    site = read(climate("2024-03-30"), timezone=AMSTERDAM)
    tells(site.log.questions[0], "times.ignores_summer_time", zone_of_export("Etc/GMT-1"))


def test_a_daily_total_covers_the_local_day(read):
    hours = pd.date_range("2024-10-26", "2024-10-28 11:00", freq="h", tz=AMSTERDAM, name="Time")
    site = read(pd.DataFrame({"Heat (kWh/m²)": 0.1}, hours), timezone=AMSTERDAM)
    assert site.daily["heat"].dropna().tolist() == pytest.approx([2.4, 2.5])


def test_daily_rows_stamped_with_local_midnight_in_utc(read):
    rows = "Time,Heat (kWh/m²)\n" + "".join(f"2024-01-0{day}T23:00:00Z,{day}\n" for day in (1, 3, 2))
    assert read(rows, timezone=AMSTERDAM).daily["heat"].idxmin() == pd.Timestamp("2024-01-02")


def test_a_row_from_an_unset_clock_is_dropped(read, climate):
    frame = climate().rename(index={pd.Timestamp("2024-03-14"): pd.Timestamp("1970-01-01")})
    site = read(frame)
    assert len(site.hourly) == 72
    assert [flag.count for flag in site.log.flags if "times.stray" in flag.cause.codes] == [1]


def test_jittered_and_repeated_times_are_merged_and_counted(read, climate):
    truth = climate(step="5min")
    jitter = pd.to_timedelta(np.random.default_rng(0).integers(-3, 4, len(truth)), unit="s")
    site = read(pd.concat([truth.set_axis((truth.index + jitter).rename("Time")), truth[:7]]))
    assert site.fine.to_numpy() == pytest.approx(truth.to_numpy())
    assert [flag.count for flag in site.log.flags if flag.cause.code == "quality.repeated_time"] == [7]


@pytest.mark.parametrize(
    ("spelling", "cause"), [("%Y-%m-%d", "times.lost_times_of_day"), ("%Y-%m-%d %I:%M", "times.lost_minutes")]
)
def test_times_that_lost_a_part_are_refused(write, climate, spelling, cause, refused):
    with refused(cause):
        hc.read(write(climate(), date_format=spelling), "UTC")


def test_radiation_that_does_not_follow_the_sun_stops_a_forecast(read, climate, refused):
    frame = climate(days=14)
    shuffled = frame.sample(frac=1, random_state=0).set_axis(frame.index)
    with refused("quantities.sunless", files=["export.csv"]):
        read(shuffled)
    assert len(read(shuffled, strict=False).hourly) == 14 * 24


def test_a_constant_shift_suggests_the_time_zone(read, climate, refused):
    frame = climate("2024-03-01", days=21)
    assert read(frame, timezone="Europe/London").log.questions == []
    with refused("quantities.clock_shifted", offset=9):
        read(frame.shift(freq="9h"), timezone="Europe/London")
    with refused("quantities.clock_shifted", zone_of_export("UTC"), offset=0):
        read(frame, timezone="Etc/GMT-2", location={"latitude": 51, "longitude": 0})


@pytest.mark.parametrize(
    "rows",
    [
        "Date,Time,Temp\n3/13/24,12:15 a,18\n3/13/24,1:15 p,25\n",
        "Year,DOY,HHMM,Temp\n2024,73,15,18\n2024,73,1315,25\n",
    ],
)
def test_the_clocks_of_weather_stations(read, rows):
    assert read(rows).hourly["temp_air"].dropna().to_dict() == {
        pd.Timestamp("2024-03-13 00:00Z"): 18,
        pd.Timestamp("2024-03-13 13:00Z"): 25,
    }


def test_a_midnight_sun_is_believed_beyond_the_polar_circle(read, climate, refused):
    frame = climate("2024-06-15")[["radiation"]] / 2 + 150
    with refused("quantities.sunless"):
        read(frame)
    assert read(frame, location={"latitude": 78, "longitude": 5}).log.questions == []


@pytest.mark.parametrize(
    ("heading", "time", "zone", "code"),
    [
        ("Time", "14/03/2024 15:05", AMSTERDAM, "times.zone"),
        ("Time (Asia/Seoul)", "2024-03-14 15:05", "Asia/Seoul", "times.zone"),
        ("Time", "2024-03-14T15:05+01:00", None, "times.offsets"),
        ("Date", "2024-03-14", None, "times.local_dates"),
    ],
)
def test_the_account_has_the_zone_of_a_local_clock(read, heading, time, zone, code):
    (file,) = read(f"{heading},Temp\n{time},20\n", timezone=AMSTERDAM).log.files
    assert (file.zone, code in file.clock.codes) == (zone, True)
