"""What the reader of advice must know besides its steps."""

import numpy as np

from hortcast import plan
from hortcast.crop.limits import preset_of
from hortcast.crop.risk import in_words
from hortcast.forecasters.rollout import Rollout
from hortcast.periods import DAY_HOURS, clock_hours, name_hours
from hortcast.site import Site
from hortcast.steering.advice.levers import is_on
from hortcast.steering.advice.risks import Risks
from hortcast.steering.advice.shortfall import Shortfall
from hortcast.steering.costs import Costs

_SOME_WARMTH, _SOME_LIGHT = 0.6, 0.03  # the least shortfall that is named: in K × days, and in days' worth
_SOME_CHANCE = 0.02  # by which a grower's own limit must be missed to be named


def on_prices(costs: Costs, rollout: Rollout) -> list[str]:
    """What becomes of all that has no price."""
    notes = [item.remark for item in costs.items.values() if item.remark]
    if not costs.has_price("heat").any():
        unpriced = "The saving leaves out heat, of which the plan is to take no more than usual."
        notes.append(f"{costs.unknown.get('heat', '')} {unpriced}".strip())
    if "lamps" in rollout.experience.known and (lacking := ~costs.has_price("electricity")).any():
        fixed = f"The lamps stay as usual for {name_hours(rollout.experience.times[lacking])}."
        notes.append(f"{costs.unknown.get('electricity', '')} {fixed}".strip())
    return notes


def on_the_crop(site: Site, shortfall: Shortfall) -> list[str]:
    """What is carried forward, and whether the bounds are the crop's own."""
    notes, days = [], f"The last {shortfall.days} days" if shortfall.days > 1 else "The last 24 hours"
    if abs(shortfall.warmth) >= _SOME_WARMTH:
        amount = f"{abs(shortfall.warmth) / shortfall.days:.1f} °C {'cooler' if shortfall.warmth > 0 else 'warmer'}"
        notes.append(
            f"{days} were {amount} than the usual plan would have made them. That is carried forward."
        )
    if shortfall.light >= _SOME_LIGHT:
        notes.append(
            f"{days} lacked {100 * shortfall.light:.0f} % of a day's light. That is carried forward."
        )
    if not preset_of(site.config.crop):
        notes.append(
            "There are no presets for the crop, so its nights stay as long as usual, within general bounds."
        )
    return notes


def on_own_limits(risks: Risks, settings: np.ndarray) -> list[str]:
    """The grower's own limits on risks that a plan does not reach."""
    return [
        f"{watch.limit.label}: no plan was found that keeps to your limit of {100 * watch.allowed:g} %. "
        f"The chance is {in_words(chance)} on day {watch.day + 1}."
        for watch, chance in zip(risks.watches, risks.chances(settings), strict=True)
        if watch.limit.accept is not None and chance > watch.allowed + _SOME_CHANCE
    ]


def on_bounds(site: Site, rollout: Rollout) -> list[str]:
    """The site file's bounds that the usual plan itself breaks."""
    options, lamps = site.config.advice, rollout.setting("lamps")[0]
    broken = [
        f"the bounds on {plan.in_words([name])}"
        for name, (low, high) in options.bounds.items()
        if name in rollout.experience.known
        and not low <= rollout.setting(name)[0].min() <= rollout.setting(name)[0].max() <= high
    ]
    most = np.inf if options.most_lamp_hours is None else options.most_lamp_hours
    broken += ["the most lamp hours"] * bool(is_on(lamps).reshape(-1, DAY_HOURS).sum(axis=1).max() > most)
    is_barred = rollout.experience.times.hour.isin(clock_hours(*options.no_lamps or (0, 0)))
    broken += ["the hours without lamps"] * bool(is_on(lamps)[is_barred].any())
    return [
        f"The usual plan itself breaks {' and '.join(broken)}. Advice goes no further, and does not mend that."
    ] * bool(broken)
