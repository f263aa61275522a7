"""From kWh/m² to what the grower is billed for."""

from dataclasses import dataclass

from hortcast.config import SiteConfig


@dataclass(frozen=True)
class Amount:
    """A quantity that is in proportion to the use: ``factor`` of its ``unit`` for each kWh/m²."""

    name: str
    unit: str
    factor: float


def amounts(config: SiteConfig, target: str) -> list[Amount]:
    """Use, and as far as the site file allows, whole-house energy, gas and cost."""
    area, per = (config.floor_m2, "") if config.floor_m2 else (1, "/m²")
    prices, gas_per_kwh = config.prices, 1 / (config.gas.kwh_per_m3 * config.gas.boiler_efficiency)
    listed = [Amount("use", "kWh/m²", 1)]
    if config.floor_m2:
        listed.append(Amount("whole_house", "kWh", area))
    price = prices.heat_per_kwh if target == "heat" else prices.electricity_per_kwh
    if target == "heat" and price is None:
        listed.append(Amount("gas", f"m³{per}", area * gas_per_kwh))
        price = None if prices.gas_per_m3 is None else prices.gas_per_m3 * gas_per_kwh
    if price is not None:
        listed.append(Amount("cost", f"{prices.currency}{per}", area * price))
    return listed
