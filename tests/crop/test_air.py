import numpy as np
import pytest

from hortcast.crop import air


@pytest.mark.parametrize(("temperature", "pascal"), [(5, 872.6), (25, 3169.7), (50, 12351.3)])
def test_saturation_pressure_agrees_with_the_ashrae_tables(temperature, pascal):
    assert 1000 * air.saturation_pressure(temperature) == pytest.approx(pascal, rel=0.002)


def test_air_at_20_degrees_and_80_percent():
    assert air.vpd(20, 80) == pytest.approx(0.468, abs=0.001)
    assert air.dew_point(20, 80) == pytest.approx(16.45, abs=0.01)
    assert air.absolute_humidity(20, 80) == pytest.approx(13.83, abs=0.01)
    assert air.humidity_deficit(20, 80) == pytest.approx(3.46, abs=0.01)


def test_air_cooled_to_its_dew_point_is_saturated():
    temperature, humidity = np.meshgrid(np.linspace(-5, 45, 11), np.linspace(5, 100, 11))
    vapour = air.saturation_pressure(temperature) * humidity / 100
    np.testing.assert_allclose(air.saturation_pressure(air.dew_point(temperature, humidity)), vapour)
    assert np.isfinite(air.dew_point(20, 0))
