"""Features for the coming quarter-hours and their errors, from a house's last two weeks. Nothing is learnt.

Quarters are counted from the forecast's start. Features are departures from the hourly forecast, laid out as a
smooth curve, in units of the error that is to be expected at that lead and time of day.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hortcast.networks.pretrained.context import INPUTS, INSIDE, VARIABLES, ContextReader
from hortcast.networks.pretrained.features import soften
from hortcast.networks.pretrained.regression import identity, solve
from hortcast.periods import DAY_QUARTERS, HOUR_QUARTERS

DAYS, HOURS = 14, 6
PAST, LEADS = DAYS * DAY_QUARTERS, HOURS * HOUR_QUARTERS
COLUMNS = len(INPUTS) + VARIABLES  # and then each variable's last reading in the quarter, less its mean
_BEFORE, _AFTER = HOUR_QUARTERS, LEADS + HOUR_QUARTERS  # the quarters around a start that the curve rests on
_RECALLS = (0.88, 0.5)  # a day's weight beside the next one's, in the slow and the quick daily profile
_SINGLE_DAYS = 3
_PENALTY, _LOCAL_PENALTY = 20.0, 40.0  # in quarters of evidence
_LOCAL_QUARTERS = 10  # how near in the time of day the local regression's examples lie
_ERROR_WINDOWS = (4, 16, DAY_QUARTERS)  # quarters over which the latest errors are taken
_LAGS = 4
_SPREAD_KNOTS = (2, 4, 10, 12)  # of the hourly forecast's, at normal scores of ±1.2 and ±2
_MEDIAN = 7
_TRAIL = (1, 2, 3, 4, 6, 8, 12, 16)  # the quarters before the last that the network sees as they were
_ANALOGUES, _RANKS = 11, (1, 3, 5, 7, 9)  # how many like moments are found, and which outcomes are kept
_CARRIED = 0.95  # a quarter later, of the difference between now and such a moment
FEATURES = 14 + 2 * _SINGLE_DAYS + len(_RANKS)
SIGNS = 13 + 3 * len(_ERROR_WINDOWS) + len(_SPREAD_KNOTS) + 2 * _LAGS + len(_TRAIL)
OVERALL = 5 * len(INPUTS)


class Features(NamedTuple):
    """Tensors (window, lead, variable, ...), but for ``overall``."""

    curve: Tensor  # the hourly forecast's median, in the variable's unit
    unit: Tensor  # the error to be expected, in the variable's unit
    typical: Tensor  # that error at any time of day, one for all leads
    features: Tensor
    signs: Tensor  # of how large the error will be, and the latest errors
    overall: Tensor  # (window, feature): where each input stands, and how it is moving


def smooth_through_means(hours: int) -> Tensor:
    """The matrix (quarter, hour) to the curve of least bending that has the given hourly means."""
    count = hours * HOUR_QUARTERS
    steps = torch.eye(count, dtype=torch.float64).diff(dim=0)
    bends = steps.diff(dim=0)
    means = torch.eye(hours, dtype=torch.float64).repeat_interleave(HOUR_QUARTERS, 1) / HOUR_QUARTERS
    roughness = bends.T @ bends + 0.3 * steps.T @ steps  # some tension keeps it from overshooting
    system = torch.cat([torch.cat([roughness, means.T], 1), functional.pad(means, (0, hours))])
    return torch.linalg.inv(system)[:count, count:].float()


class QuarterReader(nn.Module):
    """Turns raw quarter-hours, with NaN for what is unknown, and an hourly forecast into ``Features``."""

    curve: Tensor
    profiles: Tensor
    recent: Tensor
    near: Tensor
    nearness: Tensor
    remoteness: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.hourly = ContextReader()
        back = torch.arange(DAYS + 2)[:, None] - torch.arange(DAYS)
        age = torch.arange(PAST, 0, -1)
        away = (age + DAY_QUARTERS // 2) % DAY_QUARTERS - DAY_QUARTERS // 2
        recent = _RECALLS[0] ** (age / DAY_QUARTERS) * (age < PAST - DAY_QUARTERS)
        near = ((away.abs() <= 2 * _LOCAL_QUARTERS) & (recent > 0) & (age >= LEADS)).nonzero()[:, 0]
        buffers = {
            "curve": smooth_through_means(HOURS + 2)[_BEFORE : _BEFORE + LEADS],
            "profiles": torch.stack([recall ** (back - 1.0) * (back > 0) for recall in _RECALLS])[
                :, : DAYS + 1
            ],
            "recent": recent[:, None],
            "near": near,
            "remoteness": (away.abs() / 2 + 0.06 * age / DAY_QUARTERS)[near, None],
            "nearness": torch.exp(-0.5 * (away[near, None] / _LOCAL_QUARTERS) ** 2),
        }
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)

    def forward(self, quarters: Tensor, hourly: Tensor) -> Features:
        """Read ``quarters`` (window, PAST, COLUMNS) and the ``hourly`` quantiles (window, hour, variable, knot)."""
        raw, lean = quarters.split([len(INPUTS), VARIABLES], -1)
        seen = (~raw.isnan()).float()
        weight = seen * (self.recent + 1e-3)
        total = weight.sum(1, keepdim=True) + 1e-6
        centre = (raw.nan_to_num() * weight).sum(1, keepdim=True) / total
        values = (raw.nan_to_num() - centre) * seen
        scale = ((values**2 * weight).sum(1, keepdim=True) / total + self.hourly.floor**2).sqrt()
        values, inside = values / scale, scale[..., INSIDE]
        slow, quick = self._profiles(values, seen)
        anomaly = _held((values - slow[:, :PAST]) * seen, seen)
        climate, measured = (anomaly + slow[:, :PAST])[..., INSIDE], seen[..., INSIDE]
        profile, slow, quick, now = slow[:, :PAST], slow[..., INSIDE], quick[..., INSIDE], climate[:, -1:]

        hours = (hourly[:, : HOURS + 1] - centre[..., INSIDE, None]) / inside[..., None]
        curve = self.curve @ torch.cat([climate[:, -_BEFORE:].mean(1, keepdim=True), hours[..., _MEDIAN]], 1)
        widths = (hours[:, :HOURS, :, _SPREAD_KNOTS] - hours[:, :HOURS, :, _MEDIAN, None]).abs()
        widths = widths.repeat_interleave(HOUR_QUARTERS, 1)
        regressed, sizes, latest = self._regress(anomaly, lean.nan_to_num() / inside, measured)
        from_days, variety = self._earlier_days(climate, measured, anomaly, curve)
        ranked, novelty = self._analogues(anomaly + profile, measured)
        usual, lately = slow[:, PAST : PAST + LEADS], quick[:, PAST : PAST + LEADS]
        onward = usual + anomaly[:, -1:, INSIDE]
        features = [
            now.expand_as(curve),
            usual,
            onward,
            lately,
            now + lately - quick[:, PAST - 1 : PAST],
            *(onward + change for change in regressed),
            *from_days,
            *ranked,
            curve + climate[:, -1:] - climate[:, -2:-1],
        ]
        least = 0.02 * self.hourly.floor[INSIDE] / inside
        unit = ((sizes[1] + least) * (widths[..., 1:3].mean(-1) * 0.7 + least)).sqrt()
        spreads = [
            *sizes,
            *variety,
            *(latest[:, -span:].abs().mean(1, keepdim=True) for span in _ERROR_WINDOWS),
        ]
        misses = (
            x.abs() * measured
            for x in (anomaly[..., INSIDE], climate - quick[:, :PAST], climate - _before(climate, 1))
        )
        spreads += [miss[:, -span:].mean(1, keepdim=True) for miss in misses for span in _ERROR_WINDOWS]
        spreads += [novelty, ranked[-1] - ranked[0]]
        spreads = [spread.expand_as(unit) for spread in (*spreads, torch.ones_like(now))]
        logs = (
            (torch.cat([torch.stack(spreads, -1), widths], -1) + least[..., None]) / unit[..., None]
        ).log()
        trail = torch.cat([latest[:, -_LAGS:], climate[:, [-1 - back for back in _TRAIL]] - now], 1)
        last = torch.cat(
            [trail.mT[:, None] / unit[..., None], measured[:, -_LAGS:].mT[:, None].expand(-1, LEADS, -1, -1)],
            -1,
        )
        weeks = measured.sum(1, keepdim=True).expand_as(unit)[..., None] / (PAST / 2)
        moves = anomaly[:, -1], values[:, -1] - values[:, -2], anomaly[:, -1] - anomaly[:, -_LAGS - 1]
        standing = (raw[:, -1].nan_to_num() - self.hourly.level) / self.hourly.spread * seen[:, -1]
        return Features(
            centre[..., INSIDE] + curve * inside,
            unit * inside,
            (sizes[0].mean(1, keepdim=True) + 5 * least) * inside,
            (torch.stack(features, -1) - curve[..., None]) / unit[..., None],
            torch.cat([logs, soften(last), weeks], -1),
            soften(torch.cat([moves[0], 3 * moves[1], 2 * moves[2], standing, seen[:, -1]], -1)),
        )

    def _profiles(self, values: Tensor, seen: Tensor) -> tuple[Tensor, ...]:
        """At each past quarter and for a day ahead, the mean of the days before it."""
        totals, counts = (self.profiles @ x.reshape(len(x), 1, DAYS, -1) for x in (values, seen))
        return (totals / (counts + 1e-4)).reshape(len(values), len(_RECALLS), -1, values.shape[-1]).unbind(1)

    def _regress(
        self, anomaly: Tensor, lean: Tensor, measured: Tensor
    ) -> tuple[list[Tensor], list[Tensor], Tensor]:
        """Ridge regressions of each lead's change in the anomaly on the state, at any time of day and at this one.

        Returns:
            Their forecasts; their mean errors by lead; and the first one's errors a quarter ahead, by past quarter.
        """
        own, step = anomaly[..., INSIDE], anomaly - _before(anomaly, 1)
        so_far = own.cumsum(1)
        means = [(so_far - _before(so_far, span)) / span - own for span in _ERROR_WINDOWS]
        steps = [_before(step[..., INSIDE], lag) for lag in range(1, _LAGS)]
        state = torch.cat([anomaly, step, *steps, *means, lean], -1)
        state = state / ((state**2 * self.recent).sum(1, keepdim=True) / self.recent.sum() + 1e-3).sqrt()
        state = state.clamp(-4, 4)
        starts = PAST - LEADS + 1  # row t of these is the forecast that starts at quarter t, and has ended
        rows, known = _before(state, 1)[:, :starts], measured.amax(-1, keepdim=True)
        change = (own.unfold(1, LEADS, 1) - _before(own, 1)[:, :starts, :, None]).flatten(2)
        whole = known.unfold(1, LEADS, 1).mean(-1) ** 4 * _before(known, 1)[:, :starts]
        weight = whole * self.recent[:starts]
        fit, errors, size = _ridge(rows, change, weight, _PENALTY)
        near = rows[:, self.near], errors[:, self.near], weight[:, self.near] * self.nearness
        local_fit, _, local_size = _ridge(*near, _LOCAL_PENALTY)
        forecasts = [_by_lead(state[:, -1:] @ each) for each in (fit, fit + local_fit)]
        sizes = [_by_lead(size), _by_lead(local_size)]
        latest = step[:, -DAY_QUARTERS:, INSIDE] - state[:, -DAY_QUARTERS - 1 : -1] @ fit[..., ::LEADS]
        return forecasts, sizes, latest * measured[:, -DAY_QUARTERS:]

    def _analogues(self, values: Tensor, measured: Tensor) -> tuple[tuple[Tensor, ...], Tensor]:
        """In rising order, what followed the moments most like now near this time of day; and how unlike they were."""
        rows, climate = self.near - 1, values[..., INSIDE]
        now, then = values[:, -1:], values[:, rows]
        apart = (then - now).abs() + (then - values[:, rows - 1] - now + values[:, -2:-1]).abs()
        apart = (
            1.3 * apart[..., INSIDE]
            + 0.4 * apart[..., INSIDE].mean(-1, keepdim=True)
            + 2.5 * apart.mean(-1, keepdim=True)
        )
        gaps = 2 - measured[:, rows] - measured[:, rows + LEADS // 2]
        unlike, chosen = (apart + self.remoteness + 100 * gaps).mT.topk(_ANALOGUES, largest=False)
        steps = torch.arange(LEADS + 1, device=rows.device)
        paths = climate.mT.gather(2, (rows[chosen][..., None] + steps).flatten(2)).unflatten(
            2, (_ANALOGUES, -1)
        )
        paths = paths[..., 1:] + (climate[:, -1, :, None, None] - paths[..., :1]) * _CARRIED ** steps[1:]
        ranked = paths.permute(0, 3, 1, 2).sort(-1).values
        return ranked[..., _RANKS].unbind(-1), unlike.mean(-1)[:, None].clamp(max=20)

    def _earlier_days(
        self, climate: Tensor, measured: Tensor, anomaly: Tensor, curve: Tensor
    ) -> tuple[list[Tensor], list[Tensor]]:
        """What followed this time on earlier days, singly, on average and on like days; and how much it varied."""

        def by_day(series: Tensor) -> Tensor:
            days = series[:, DAY_QUARTERS - _BEFORE : -_BEFORE].unflatten(1, (-1, DAY_QUARTERS))
            return days[:, :, : _BEFORE + _AFTER]

        days, before = by_day(climate), by_day(anomaly)[:, :, :_BEFORE]
        came = days[:, :, _BEFORE : _BEFORE + LEADS]
        onward = climate[:, None, -1:] + came - days[:, :, _BEFORE - 1 : _BEFORE]
        shape = came - self.curve @ days.unflatten(2, (-1, HOUR_QUARTERS)).mean(3)
        age = torch.arange(DAYS - 1, 0, -1, device=curve.device)[:, None, None]
        prior = 4 * (by_day(measured).mean(2, keepdim=True) + 1e-3).log()
        apart = (before - anomaly[:, None, -_BEFORE:]).abs().mean(2, keepdim=True)
        unlike = 3 * apart[..., INSIDE] + 6 * apart.mean(-1, keepdim=True)
        recent, alike = (prior - 0.25 * age).softmax(1), (prior - 0.15 * age - unlike).softmax(1)
        shaped = shape + curve[:, None]
        features = [series[:, -day] for series in (onward, shaped) for day in range(1, _SINGLE_DAYS + 1)]
        features += [(weight * each).sum(1) for weight in (recent, alike) for each in (came, onward, shaped)]
        variety = [
            (alike * (series - (alike * series).sum(1, keepdim=True)).abs()).sum(1)
            for series in (came, onward, shape)
        ]
        return features, [*variety, (recent * shape.abs()).sum(1)]


def _ridge(rows: Tensor, targets: Tensor, weight: Tensor, penalty: float) -> tuple[Tensor, Tensor, Tensor]:
    """The coefficients, the errors, and their mean size, which is near 0.2 where there are no examples."""
    weighted = (rows * weight).mT
    fit = solve(weighted @ rows + penalty * identity(rows.shape[-1], rows), weighted @ targets)
    errors = torch.baddbmm(targets, rows, fit, alpha=-1)
    return fit, errors, (weight.mT @ errors.abs() + 0.1) / (weight.sum(1, keepdim=True) + 0.5)


def _by_lead(flat: Tensor) -> Tensor:
    return flat.view(-1, VARIABLES, LEADS).mT


def _before(series: Tensor, steps: int) -> Tensor:
    return functional.pad(series[:, :-steps], (0, 0, steps, 0))


def _held(anomaly: Tensor, seen: Tensor) -> Tensor:
    """Anomalies carried over gaps of up to seven quarters."""
    for steps in (1, 2, 4):
        anomaly = anomaly + (1 - seen) * _before(anomaly, steps)
        seen = seen.maximum(_before(seen, steps))
    return anomaly
