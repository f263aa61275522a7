"""What the reader of advice must know besides its steps."""

import numpy as np

from hortcast.crop.limits import preset_of
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Amount, Message
from hortcast.periods import DAY_HOURS, HOUR, WEEK_DAYS, clock_hours, name_hours
from hortcast.site import Site
from hortcast.steering.advice.levers import bounds_of, is_on
from hortcast.steering.advice.shortfall import Shortfall
from hortcast.steering.costs import Costs

_SOME_WARMTH, _SOME_GROWTH = 0.6, 0.03  # the least shortfall that is named: in K × days, and in days' worth
_FRESH_DAYS = 2  # after which a new setpoint would be the usual one by habit alone
_UNHEATED = 4  # K under the crop's lowest heating setpoint, and under the house's own of the last week


def on_prices(costs: Costs, rollout: Rollout) -> list[Message]:
    """What becomes of all that has no price."""
    notes = [item.remark for item in costs.items.values() if item.remark]
    if costs.energy_price is None:
        return [Message.joined(Message("advice.cannot_save"), *costs.unknown.values(), *notes)]
    if not costs.has_price("heat").any():
        notes.append(Message.joined(costs.unknown.get("heat"), Message("advice.heat_unpriced")))
    if "lamps" in rollout.experience.known and (lacking := ~costs.has_price("electricity")).any():
        fixed = Message("advice.lamps_fixed", hours=name_hours(rollout.experience.times[lacking]))
        notes.append(Message.joined(costs.unknown.get("electricity"), fixed))
    return notes


def on_the_crop(site: Site, shortfall: Shortfall) -> list[Message]:
    """What is carried forward, and whether the bounds are the crop's own."""
    notes, days = [], shortfall.days
    if abs(shortfall.warmth) >= _SOME_WARMTH:
        amount = Amount(abs(shortfall.warmth) / days, "°C", is_change=True, decimals=1)
        notes.append(Message("advice.warmth_carried", days=days, amount=amount, cooler=shortfall.warmth > 0))
    if shortfall.growth >= _SOME_GROWTH:
        notes.append(Message("advice.growth_carried", days=days, share=shortfall.growth))
    if not preset_of(site.config.crop):
        notes.append(Message("advice.no_presets"))
    return notes


def on_changes(rollout: Rollout) -> list[Message]:
    """The grower's latest deliberate changes, which advice takes to hold."""
    notes = []
    for name, days in rollout.fresh_days.items():
        if name == "lamps" and not is_on(rollout.setting(name)[0]).any():
            notes.append(Message("advice.lamps_stay_off", days=days))
        elif days <= _FRESH_DAYS:
            notes.append(Message("advice.change_holds", setting=name, days=days))
    return notes


def on_clearing(site: Site, rollout: Rollout) -> Message | None:
    """A question, if the heating setpoint has lately dropped to where no crop of this kind is grown."""
    if "setpoint_heating" not in rollout.experience.logged:
        return None
    week = (
        site.hourly["setpoint_heating"].loc[: rollout.times[0] - HOUR].dropna().iloc[-WEEK_DAYS * DAY_HOURS :]
    )
    lowest, ahead = bounds_of(site, "setpoint_heating")[0], rollout.setting("setpoint_heating")[0].max()
    was_grown = week > max(lowest - _UNHEATED, ahead + _UNHEATED)
    if ahead >= lowest - _UNHEATED or was_grown.sum() < DAY_HOURS:
        return None
    before, now = (Amount(float(value), "°C", figures=3) for value in (week[was_grown].median(), ahead))
    since = (week[was_grown].index[-1] + HOUR).tz_convert(site.timezone)
    return Message("advice.seems_cleared", before=before, now=now, since=since)


def on_bounds(site: Site, rollout: Rollout) -> list[Message]:
    """The site file's bounds that the usual plan itself breaks."""
    options, lamps = site.config.advice, rollout.setting("lamps")[0]
    broken = [
        Message("advice.bounds_on", setting=name)
        for name, (low, high) in options.bounds.items()
        if name in rollout.experience.known
        and not low <= rollout.setting(name)[0].min() <= rollout.setting(name)[0].max() <= high
    ]
    most = np.inf if options.most_lamp_hours is None else options.most_lamp_hours
    if is_on(lamps).reshape(-1, DAY_HOURS).sum(axis=1).max() > most:
        broken.append(Message("advice.most_lamp_hours"))
    if is_on(lamps)[rollout.experience.times.hour.isin(clock_hours(*options.no_lamps or (0, 0)))].any():
        broken.append(Message("advice.hours_without_lamps"))
    return [Message("advice.usual_breaks", bounds=broken)] if broken else []
