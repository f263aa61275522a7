"""A bulletin as sections. The service's page of a house and the offline report both show exactly these."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from hortcast.faults.fault import Fault
from hortcast.messages import Reader
from hortcast.report.climate import climate_section
from hortcast.report.daily import energy_section, harvest_section
from hortcast.report.faults import fault_section, scope_block
from hortcast.report.page import Block, Section
from hortcast.report.risk import risk_section
from hortcast.report.sensors import sensors_section
from hortcast.report.status import status_section
from hortcast.report.tonight import tonight_section
from hortcast.report.week import week_section

if TYPE_CHECKING:
    from hortcast.pipeline.bulletin import Bulletin


def bulletin_sections(
    bulletin: Bulletin, reader: Reader, controls: Callable[[Fault], Sequence[Block]] = lambda fault: ()
) -> dict[str, Section]:
    """In their order, by name or by a fault's id, so that a caller can add to one. Each fault gets its ``controls``."""
    sections = {
        fault.id: fault_section(fault, reader, controls(fault), is_dated=False) for fault in bulletin.faults
    }
    scope = (
        [scope_block(bulletin.climate.faults)] if bulletin.climate and bulletin.status().is_current else []
    )
    sections["status"] = status_section(bulletin.statuses, scope)
    if climate := bulletin.climate:
        is_current = bulletin.status().is_current
        sections["tonight"] = tonight_section(climate, bulletin.tonight, is_current, reader)
        sections["risks"] = risk_section(climate, reader)
        sections["climate"] = climate_section(climate, is_current, reader)
    for target, issued in bulletin.by_date.items():
        sections[target] = (harvest_section if target == "harvest" else energy_section)(issued, reader)
    if climate and climate.probes:
        sections["sensors"] = sensors_section(climate.site, climate.forecast, climate.probes, reader)
    if bulletin.week:
        sections["week"] = week_section(bulletin.week, reader)
    return sections
