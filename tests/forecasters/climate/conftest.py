import pandas as pd
import pytest

from hortcast.glossary import WEATHER
from hortcast.simulate.demo import demo_site


@pytest.fixture(scope="session")
def whole():
    """Three simulated weeks and two days."""
    return demo_site(23)


@pytest.fixture(scope="session")
def site(whole):
    """The same house with its last two days still to come."""
    return whole.before(whole.hourly.index[-48])


@pytest.fixture(scope="session")
def weather(whole) -> pd.DataFrame:
    """The weather of those two days."""
    return whole.hourly.iloc[-48:].filter(WEATHER)
