"""Column names and units. The expected meanings are model-labelled."""

import numpy as np
import pandas as pd
import pytest

from hortcast.glossary import QUANTITIES
from hortcast.ingest.columns.names import Rank, meaning_of
from hortcast.ingest.columns.table import Heading
from hortcast.ingest.text import units
from hortcast.messages import Setting

NAMES = {
    "temp_air": """Air temperature (°C) | Greenhouse temp | T_in | Temp. | meas grh temp | AirTC_Avg
        | indoor_temp_f | Kastemperatuur | gemeten kastemperatuur [°C] | Temp kas | Lufttemperatur innen
        | Innentemperatur | Raumtemperatur Ist | Indetemperatur | Lufttemperatur (°C) | Væksthustemperatur
        | Temperatura interior (ºC) | Tª invernadero | Température de l'air | Température intérieure
        | T° serre | 내부온도(℃) | 온도_내부 | 온실 내부 온도 | Inside (°C) | Temperature_Celsius
        | Temp_degC_avg | temperatureC | tempf | Temperature/°C | Temperatur [oC] | Dry bulb
        | Ti | Temp PV | dht22_temp | xintemp1""",
    "setpoint_pipe_rail": """Minimum pipe temperature (°C) | Min rail pipe | Least rail pipe | minimumbuis
        | Pipe setpoint min | Minimum buistemperatuur | Mindestrohrtemperatur""",
    "setpoint_pipe_grow": "Min grow pipe (°C) | Minimum groeibuis | Grow pipe minimum setpoint",
    "setpoint_vent_min": "Minimum vent position (%) | sp_min_vent_lee | Minimum raamstand | Least vent opening",
    "temp_out": """Outside temperature | Tout | T_out | outdoor_temp_c | Ext. temp | OutTemp
        | Buitentemperatuur | Temp buiten | Außentemperatur | Aussentemperatur | Außenlufttemperatur
        | Udetemperatur | Temperatura exterior | T ext | Température extérieure | 외부온도 | 외기온도
        | 온도_외부 | Weather station temperature | Temperature outside greenhouse | To""",
    "relative_humidity": """RH (%) | Humidity | %RH | rel. humidity | RH_Avg | RV kas
        | Relatieve luchtvochtigheid | rel. Luftfeuchte | Luftfeuchtigkeit innen | rF [%] | Luftfugtighed
        | Relativ fugtighed | Humedad relativa | HR (%) | Humidité relative | Hygrométrie | 내부습도
        | 상대습도(%) | Humidity (%RH) | Relative_Humidity | RH % | RHi | Hint""",
    "relative_humidity_out": """Outside RH | RV buiten | Außenfeuchte | Udefugtighed | Humedad exterior
        | HR ext | 외부습도 | RHo | Hext""",
    "co2": """CO2 | CO₂ (ppm) | meas CO2 conc | CO2-concentratie | CO2-Gehalt | Dióxido de carbono
        | Taux de CO2 | 잔존CO2 | 이산화탄소 | co2_ppm_1""",
    "co2_out": "Outside CO2 (ppm) | CO2 buiten",
    "humidity_deficit": """Humidity deficit | HD (g/kg) | Vochtdeficit | VD | Feuchtedefizit
        | Déficit hydrique | 수분부족분""",
    "vpd": "VPD (kPa) | Vapour pressure deficit | DPV | vpd_kpa",
    "absolute_humidity": "Absolute humidity | Humidity (g/m³) | AH",
    "radiation": """Global radiation (W/m²) | Solar Rad. | radiation sum (J/cm²) | Straling
        | Stralingssom (J/cm2) | Globalstrahlung | Indstråling | Radiación solar (W m-2)
        | Rayonnement global | 외부일사량 | 일사(MJ/m2) | Light (W/m2) | SlrW_Avg | solar_w_m2
        | Rs | Globalstr. [W/m²] | radiation:WEATHER RAD SENS (W/m²)""",
    "radiation_in": "Inside radiation (W/m²) | 내부일사량",
    "par": "PAR (µmol/m²/s) | PPFD | Light (umol m-2 s-1) | Radiation (μmol m−2 s−1)",
    "wind_speed": """Wind speed | Wind (km/h) | WS_ms_Avg | windspeedmph | Windsnelheid
        | Windgeschwindigkeit | Vindhastighed | Velocidad del viento | Vitesse du vent | Vent (km/h)
        | 풍속(m/s) | Windsnelh. [m/s] | Windgeschw.""",
    "wind_direction": """Wind direction (°) | Windrichting | Windrichtung | Vindretning
        | Dirección del viento | Direction du vent | 풍향(deg)""",
    "precipitation": """Rain (mm) | Rainfall | rain_in | Neerslag | Niederschlag (l/m²) | Nedbør
        | Precipitación | 강수량(mm)""",
    "vent_lee": """Lee vent (%) | meas lee | Raamstand luwe zijde | Lüftung Lee | Vinduer læside
        | Ventana sotavento | Ouvrant sous le vent | 천창""",
    "vent_wind": "Wind side vent | meas wind (%) | Raamstand windzijde | Lüftung Luv | Ventana barlovento",
    "screen_energy": """Energy screen | Thermal curtain (%) | Energiedoek | Energieschirm
        | Pantalla térmica | Écran thermique | 보온커튼""",
    "screen_blackout": "Blackout screen | Verduisteringsdoek | Verdunkelung | Mørklægningsgardin",
    "lamps": "Lamps | Grow lights (%) | Belichting | Assimilationsbelichtung | Vækstlys | Éclairage",
    "pipe_rail": "Pipe temperature | Rail pipe (°C) | Buistemperatuur | Buisrail | Rohrtemperatur | meas wt 1",
    "setpoint_heating": """Heating setpoint | Temperature setpoint (°C) | calc heat t | Temp SP
        | Target temperature | Set temp | Stooktemperatuur | verwarmingstemp: ber | Solltemperatur
        | Heizung Sollwert | Varme sætpunkt | Consigna calefacción | Consigne chauffage
        | Température de consigne | 난방설정온도 | 설정온도 | Berekende kastemperatuur
        | verwarmingstemperatuur: ViP | Temp SV""",
    "setpoint_vent": """Ventilation setpoint (°C) | Vent setpoint [°C] | Ventilatietemperatuur
        | Lüftungstemperatur Soll | 환기설정온도 | Cool target""",
    "setpoint_co2": "CO2 setpoint | CO2 target | CO2 Sollwert | Consigne CO2",
    "setpoint_humidity": "RH setpoint | Ingestelde RV | Sollfeuchte",
    "temp_leaf": "Leaf temperature | Planttemperatuur | Blatttemperatur",
    "temp_substrate": "Soil temperature | Mattemperatuur | Température du sol | 지온 | Tª suelo",
    "heat": """Heat (MJ/m²) | Heating energy (kWh) | Gas (m³) | Gasverbruik (m3) | Gas meter (m³)
        | Wärmemenge (kWh) | Varmeforbrug (GJ) | heat_kwh_m2 | Heating power (kW) | Energy (thermal) [kJ]""",
    "electricity": """Electricity (kWh) | Power (kW) | Lamps (kWh/m²) | Stromverbrauch [kWh]
        | Elforbrug (kWh) | Consumo eléctrico (kWh) | 전력사용량(kWh)""",
    "harvest": """Yield (kg/m²) | Harvest g/plant | Oogst (kg) | Erntemenge | Høst | Cosecha (kg/ha)
        | Récolte cumulée | 수확량(kg) | yield_kg_per_m2""",
    None: """Temp max | Min temperature | Tmax | Boiler temperature | Water temperature | Wet bulb
        | Heat index | Battery (V) | Soil moisture | Soil humidity (%) | Leaf wetness | Light (lux)
        | CO2 dosing (kg/ha) | CO2 (kg/ha) | Wind gust | Wind chill | Net radiation | Temp above screen
        | Temperature difference | Watertemperatuur | Vorlauftemperatur | Bodenfeuchte
        | Rain probability (%) | Fruit weight (g) | Harvest count | Gas price
        | Shade screen (%) | Energy (kWh) | 최고기온 | 토양습도 | Température de l'eau | Night temperature
        | Temperature forecast | Outside temperature setpoint | PV power (kW) | Cooling temperature""",
}


@pytest.mark.parametrize("quantity", NAMES)
def test_names_in_seven_languages(quantity):
    meanings = {name.strip(): meaning_of(Heading(name.strip())) for name in NAMES[quantity].split("|")}
    assert {name: each.quantity for name, each in meanings.items() if each.quantity != quantity} == {}
    assert quantity is None or [name for name, each in meanings.items() if each.rank == Rank.GUESSED] == []


def test_every_glossary_name_means_itself():
    assert [name for name in QUANTITIES if meaning_of(Heading(name)).quantity != name] == []
    assert all(units.suits(name, units.of(name)) for name in QUANTITIES)


@pytest.mark.parametrize(
    ("heading", "written", "name", "expected"),
    [
        ("Temp (°F)", 68, "temp_air", 20),
        ("Temp F", 68, "temp_air", 20),
        ("temp_degF", 32.9, "temp_air", 0.5),
        ("Temperature [K]", 293.15, "temp_air", 20),
        ("Temperature (0.1 °C)", 215, "temp_air", 21.5),
        ("Temperatur in 1/10 °C", 215, "temp_air", 21.5),
        ("Temp (°C x10)", 215, "temp_air", 21.5),
        ("Temp (tenths of °C)", 215, "temp_air", 21.5),
        ("Temp (°C/10)", 215, "temp_air", 21.5),
        ("Temperature", 71.6, "temp_air", 22),
        ("Temperature", 293.15, "temp_air", 20),
        ("RH", 0.85, "relative_humidity", 85),
        ("RH (%)", 0.85, "relative_humidity", 85),
        ("RH (-)", 0.85, "relative_humidity", 85),
        ("Blackout screen", 0.8, "screen_blackout", 80),
        ("Wind speed (km/h)", 36, "wind_speed", 10),
        ("wind_speed_kmh", 36, "wind_speed", 10),
        ("Wind speed, mph", 10, "wind_speed", 4.4704),
        ("Radiation (J/cm²)", 36, "radiation", 100),
        ("Radiation (MJ/m²)", 0.36, "radiation", 100),
        ("Radiation (kW/m2)", 0.5, "radiation", 500),
        ("Rain (in)", 0.1, "precipitation", 2.54),
        ("Heat (kJ/m²)", 360, "heat", 0.1),
        ("Heat (W/m²)", 100, "heat", 0.1),
        ("Heat (GJ)", 0.36, "heat", 0.1),
        ("Gas (m³)", 10, "heat", 10 * 8.79 * 0.95 / 1000),
        ("Electricity (kW)", 50, "electricity", 0.05),
        ("Humidity deficit (g/kg)", 5, "humidity_deficit", 6),
    ],
)
def test_units(read, heading, written, name, expected):
    frame = pd.DataFrame(
        {heading: float(written)}, pd.date_range("2024-06-01 10:00", periods=4, freq="h", name="Time")
    )
    assert read(frame, area_m2=1000).hourly[name].to_numpy() == pytest.approx([expected] * 4)


def test_tenths_without_a_unit_are_asked_about(read, climate, refused):
    frame = (climate()[["temp_air"]] * 10).round().set_axis(["Temperature"], axis=1)
    answer = {"quantity": "temp_air", "unit": "0.1 °C"}
    tenths = Setting(("columns", "Temperature"), answer, assumed=answer)
    with refused("quantities.no_temperature_unit", tenths):
        read(frame)
    site = read(frame, columns={"temperature": {"unit": "0.1 °C"}})
    assert site.hourly["temp_air"].mean() == pytest.approx(climate()["temp_air"].mean())


def test_an_outside_temperature_shares_its_tables_fahrenheit(read, climate):
    truth = climate()[["temp_air", "temp_out"]]
    site = read((truth * 1.8 + 32).set_axis(["Inside temp", "Outside temp"], axis=1))
    assert site.hourly.mean().to_numpy() == pytest.approx(truth.mean().to_numpy())


def test_a_total_for_the_house_needs_the_area(read, tells):
    site = read("Date,Heat (kWh)\n2024-01-01,900\n2024-01-02,800\n")
    assert "heat" not in site.daily
    tells(site.log.questions[0], "quantities.needs_area_m2", Setting(("area_m2",), 5000))


def test_a_bare_temperature_is_outside_in_a_weather_file(read, climate):
    frame = climate()[["temp_out", "relative_humidity"]].set_axis(
        ["temperature", "relative_humidity"], axis=1
    )
    outside = ["temp_out", "relative_humidity_out"]
    assert list(read(frame, "weather.csv").hourly) == outside
    assert list(read(frame.assign(**{"Wind (m/s)": 3.0})).hourly) == [*outside, "wind_speed"]
    assert list(read(frame).hourly) == ["temp_air", "relative_humidity"]
    assert list(read(frame, files={"exp*": {"place": "outside"}}).hourly) == outside


def test_a_weather_services_station_is_outside(read, climate):
    frame = climate()[["temp_out", "relative_humidity"]].set_axis(["TT_10", "RF_10"], axis=1)
    assert list(read(frame.assign(STATIONS_ID=5064)).hourly)[:2] == ["temp_out", "relative_humidity_out"]


def test_ambient_is_outside_only_beside_another_temperature(read, climate, tells):
    frame = climate()[["temp_air", "temp_out"]].set_axis(["Air temp", "Ambient temp"], axis=1)
    site = read(frame)
    assert site.hourly[["temp_air", "temp_out"]].mean().tolist() == pytest.approx(frame.mean().tolist())
    inside = Setting(("columns", "Ambient temp"), "temp_air", assumed="temp_out")
    tells(site.log.questions[0], "columns.ambient_is_outside", inside)
    assert list(read(frame[["Ambient temp"]]).hourly) == ["temp_air"]


def test_wind_without_a_unit_is_in_mph_beside_fahrenheit(read, tells):
    site = read("Time,Outside temp (°F),Wind speed\n2024-06-01 10:00,70,10\n")
    assert site.hourly["wind_speed"].tolist() == pytest.approx([4.4704])
    tells(site.log.questions[0], "quantities.unit_assumed", unit="mph")
    assert site.log.questions[0].remedies[0].assumed == {"quantity": "wind_speed", "unit": "mph"}


def test_probes_combine_by_their_median_after_screening(read, climate):
    truth = climate()["temp_air"]
    probes = pd.DataFrame({"Temp 1": truth - 1, "Temp 2": truth, "Temp 3": truth + 3, "Temp setpoint": 18.0})
    assert read(probes).hourly["temp_air"].to_numpy() == pytest.approx(truth.resample("h").mean().to_numpy())
    broken = probes.assign(**{"Temp 3": np.where(np.arange(len(truth)) < 200, 999, truth)}).iloc[:200]
    assert read(broken).hourly["temp_air"].mean() == pytest.approx(truth[:200].mean() - 0.5)


def test_probes_that_cannot_be_in_one_room_are_not_averaged(read, climate, refused):
    frame = climate()[["temp_air", "temp_out"]].set_axis(["Temp 1", "Temp 2"], axis=1)
    with refused("quantities.probes_differ", Setting(("columns", "Temp 2"), "temp_out")):
        read(frame)
    assert list(read(frame, columns={"Temp 2": "temp_out"}).hourly) == ["temp_air", "temp_out"]


def test_names_that_are_only_partly_known(read, climate, refused):
    truth = climate()["temp_air"]
    site = read(pd.DataFrame({"Zorbex temp": truth + 1, "Temp": truth}))
    assert site.hourly["temp_air"].mean() == pytest.approx(truth.mean())
    assert site.hourly["Zorbex temp"].mean() == pytest.approx(truth.mean() + 1)
    with refused("quantities.which_one", columns=["Air temp Zorbex", "Air temp Quux"], quantity="temp_air"):
        read(pd.DataFrame({"Air temp Zorbex": truth, "Air temp Quux": truth}))


def test_rain_is_a_share_of_time_and_millimetres_are_apart(read):
    rows = "Time,{}\n2024-06-01 10:00,{}\n2024-06-01 10:30,0\n"
    assert read(rows.format("Rain", 1)).hourly.to_dict("list") == {"rain": [0.5]}
    assert read(rows.format("Rain", 2.5)).hourly.to_dict("list") == {"precipitation": [2.5], "rain": [1.0]}
    assert read(rows.format("Rain (mm)", 0.25)).hourly.to_dict("list") == {
        "precipitation": [0.25],
        "rain": [0.25],
    }


@pytest.mark.parametrize("name", ["Pipe temp Min", "Rail pipe minimum", "Min vent temperature", "Min temp"])
def test_a_lowest_reading_is_no_least_setting(name):
    assert meaning_of(Heading(name)).quantity is None
