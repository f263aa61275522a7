"""What the reader of advice must know besides its steps."""

import numpy as np

from hortcast.crop.limits import preset_of
from hortcast.crop.risk import chance
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Amount, Message
from hortcast.periods import DAY_HOURS, clock_hours, name_hours
from hortcast.site import Site
from hortcast.steering.advice.levers import is_on
from hortcast.steering.advice.risks import Risks
from hortcast.steering.advice.shortfall import Shortfall
from hortcast.steering.costs import Costs

_SOME_WARMTH, _SOME_LIGHT = 0.6, 0.03  # the least shortfall that is named: in K × days, and in days' worth
_SOME_CHANCE = 0.02  # by which a grower's own limit must be missed to be named


def on_prices(costs: Costs, rollout: Rollout) -> list[Message]:
    """What becomes of all that has no price."""
    notes = [item.remark for item in costs.items.values() if item.remark]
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
    if shortfall.light >= _SOME_LIGHT:
        notes.append(Message("advice.light_carried", days=days, share=shortfall.light))
    if not preset_of(site.config.crop):
        notes.append(Message("advice.no_presets"))
    return notes


def on_own_limits(risks: Risks, settings: np.ndarray) -> list[Message]:
    """The grower's own limits on risks that a plan does not reach."""
    return [
        Message(
            "advice.limit_missed",
            risk=watch.limit.label,
            allowed=watch.allowed,
            chance=chance(probability),
            day=watch.day + 1,
        )
        for watch, probability in zip(risks.watches, risks.chances(settings), strict=True)
        if watch.limit.accept is not None and probability > watch.allowed + _SOME_CHANCE
    ]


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
