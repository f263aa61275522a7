"""A bank of Kalman filters, each with its own view of how a house behaves.

Every member reads use as level + passing deviation, where the level moves with the drivers and drifts,
and the drivers' effects drift too: a dynamic linear model (West and Harrison, 1997, ch. 4). Shocks are
Student-t, so the level can jump. Whether an odd last day was such a jump or a one-off is left open.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

LEVEL, DEVIATION, EFFECTS = 0, 1, slice(2, None)
_POWER, _LASTING, _PERSISTENCE, _TRUST, _DRIFT = np.array(
    list(
        product(
            (0.25, 1),  # the power of use on which drivers add up: nearly in proportion, or in kWh
            (0.02, 0.17, 0.67),  # the share of a shock's variance that stays in the level
            (0, 0.6),  # how much of a deviation is left the next day
            (0.4, 1),  # how far screens and minimum pipes leave the house exposed to the weather
            (0.01, 0.1),  # the daily drift of an effect, as a share of its prior variance
        )
    )
).T
_MEMBERS = len(_POWER)
_FREEDOM = 3  # of the t distribution: the heaviest tails that still have a variance
_OFFSET = 0.02  # of the mean use: keeps the slope of the power finite at zero
_FIRST_NOISE, _LEAST_NOISE = 0.02, 1e-5  # variances: errors of 14 % to start with, and never under 0.3 %
_FIRST_EVIDENCE = 2.0  # days that the first noise counts for
_OUTLIER_WEIGHT = 0.02  # of its squared error, so that a far outlier ends a calm spell
_FORGOTTEN = 0.05  # the weight below which an old day is not worth scoring
_RETURN = 0.01  # how far an effect falls back to its prior in a day
_SELECTIVITY = 20  # a member whose errors are 5 % larger gets 1/e of the weight
_SCORED_DAYS = 7
_ODD = 3  # standard deviations of surprise at which a day is half counted as odd
_FLUKES, _JUMPS = 3, 1  # the prior, in odd days: most are an outage, a meter's slip or a part day
_LEVELS, _T_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9]), np.array([-1.638, -0.584, 0, 0.584, 1.638])


@dataclass(frozen=True)
class Memory:
    """The daily discount on old evidence: about the size of shocks, and about which member is best."""

    noise: float
    skill: float


@dataclass(frozen=True, eq=False)
class Beliefs:
    """Each member's state after each day. Arrays are (day, member, ...); use is a share of its mean.

    Attributes:
        unmoved: The mean as it would be without the latest record.
        surprise: How far the day's use was from what was expected, in standard deviations.
    """

    mean: np.ndarray
    covariance: np.ndarray
    noise: np.ndarray
    unmoved: np.ndarray
    surprise: np.ndarray


@dataclass(frozen=True, eq=False)
class Draws:
    """Sample paths of the members' level plus deviation if the drivers stood still, and their effects."""

    still: np.ndarray
    effects: np.ndarray
    expected_effects: np.ndarray
    power: np.ndarray

    def use(self, moves: np.ndarray) -> np.ndarray:
        """Use (sample, day), given how far the drivers have moved since the last day: (sample, day, driver)."""
        return _inverse_box_cox(self.still + (moves @ self.effects[..., None])[..., 0], self.power[:, None])


def track(use: np.ndarray, drivers: np.ndarray, priors: np.ndarray, memory: Memory) -> Beliefs:
    """Filter ``use`` (day) through ``drivers`` (day, driver), whose ``priors`` are (driver, mean and sd)."""
    size = 2 + drivers.shape[1]
    diagonal = np.arange(size)
    prior, prior_sd = (np.pad(np.outer(_TRUST, column), ((0, 0), (2, 0))) for column in priors.T)
    shares = np.pad(np.c_[_LASTING, 1 - _LASTING], ((0, 0), (0, size - 2)))
    transition = np.zeros((_MEMBERS, size, size))
    transition[:, diagonal, diagonal] = 1 - _RETURN
    transition[:, LEVEL, LEVEL], transition[:, DEVIATION, DEVIATION] = 1, _PERSISTENCE

    transformed, off = _box_cox(use[:, None], _POWER), _box_cox(np.zeros(1), _POWER)
    mean, covariance = prior.copy(), np.zeros_like(transition)
    mean[:, LEVEL] = transformed[~np.isnan(use)][0]
    covariance[:, diagonal, diagonal] = prior_sd**2 + np.pad([1, _FIRST_NOISE], (0, size - 2))
    noise, evidence, drift = np.full(_MEMBERS, _FIRST_NOISE), _FIRST_EVIDENCE, _DRIFT[:, None] * prior_sd**2
    days, unmoved = [], mean
    for day, move in enumerate(np.diff(drivers, axis=0, prepend=drivers[:1])):
        transition[:, LEVEL, EFFECTS] = move
        mean = (transition @ mean[..., None])[..., 0] + _RETURN * prior
        covariance = transition @ covariance @ transition.swapaxes(1, 2)
        covariance[:, diagonal, diagonal] += drift
        if np.isnan(use[day]):
            unmoved = (transition @ unmoved[..., None])[..., 0] + _RETURN * prior
            surprise = np.zeros(_MEMBERS)
            covariance[:, diagonal, diagonal] += shares * noise[:, None]
        else:
            error = transformed[day] - mean[:, LEVEL] - mean[:, DEVIATION]
            unknown = covariance[:, :2, :2].sum(axis=(1, 2))
            covariance[:, diagonal, diagonal] += shares * _shock(error, unknown, noise)[:, None]
            link = covariance[:, LEVEL] + covariance[:, DEVIATION]
            gain = link / (link[:, LEVEL] + link[:, DEVIATION])[:, None]
            # No use says only that the balance was at or below zero, which may be no news.
            news = np.where((use[day] == 0) & (transformed[day] - error < off), 0, error)
            unmoved, surprise = mean, news / np.sqrt(unknown + noise)
            mean = mean + gain * news[:, None]
            covariance = covariance - gain[:, :, None] * link[:, None, :]
            if use[day] > 0:
                evidence = memory.noise * evidence + 1
                noise = noise + (_noise_seen(error, unknown, noise) - noise) / evidence
        days.append((mean, covariance, noise, unmoved, surprise))
    return Beliefs(*map(np.array, zip(*days, strict=True)))


def weigh(beliefs: Beliefs, use: np.ndarray, drivers: np.ndarray, memory: Memory) -> np.ndarray:
    """Each member's weight, by the pinball loss of its own recent forecasts of one to seven days."""
    loss = np.zeros(_MEMBERS)
    recent = np.flatnonzero(~np.isnan(use))
    recent = recent[memory.skill ** (recent[-1] - recent) > _FORGOTTEN]
    for lead in range(1, _SCORED_DAYS + 1):
        days = recent[recent >= lead + 2]
        origins = days - lead
        reading = np.ones((len(days), *beliefs.mean.shape[1:]))
        reading[..., DEVIATION] = _PERSISTENCE**lead
        reading[..., EFFECTS] = (drivers[days] - drivers[origins])[:, None]
        centre = (reading * beliefs.mean[origins]).sum(axis=-1)
        unknown = ((beliefs.covariance[origins] @ reading[..., None])[..., 0] * reading).sum(axis=-1)
        shocks = _LASTING * lead + (1 - _LASTING) * (1 - _PERSISTENCE ** (2 * lead)) / (1 - _PERSISTENCE**2)
        spread = np.sqrt(np.maximum(unknown, 0) + shocks * beliefs.noise[origins])
        quantiles = _inverse_box_cox(centre[..., None] + spread[..., None] * _T_QUANTILES, _POWER[:, None])
        error = use[days, None, None] - quantiles
        pinball = np.maximum(_LEVELS * error, (_LEVELS - 1) * error).mean(axis=-1)
        loss += memory.skill ** (recent[-1] - days) @ pinball
    weights = np.exp(-_SELECTIVITY * (loss - loss.min()) / (loss.min() + 1e-9))
    return weights / weights.sum()


def fluke_chance(beliefs: Beliefs, weights: np.ndarray, use: np.ndarray) -> float:
    """The chance that the last record was a one-off: how odd it is, times how often odd days passed here."""
    recorded = ~np.isnan(use)
    use, size = use[recorded], (beliefs.surprise[recorded] / _ODD) ** 4
    odd = size / (1 + size) @ weights
    odd[1:] = odd[1:] * (1 - odd[:-1])  # the day after an odd one settles it, either way
    passed = np.abs(use[2:] - use[:-2]) < np.abs(use[2:] - use[1:-1])
    return float(odd[-1] * (_FLUKES + odd[1:-1] @ passed) / (_FLUKES + _JUMPS + odd[1:-1].sum()))


def draw(
    beliefs: Beliefs, weights: np.ndarray, fluke: np.ndarray, days: int, random: np.random.Generator
) -> Draws:
    """Joint paths from the last day's beliefs. Each path is one member's, and calm or rough throughout.

    Args:
        fluke: For each path, whether to forget what the last record did to the level and the effects.
    """
    samples = len(fluke)
    member = np.searchsorted(weights.cumsum()[:-1], random.permutation(samples) / samples + 0.5 / samples)
    covariance, noise = beliefs.covariance[-1], beliefs.noise[-1]
    mean = np.where(fluke[:, None], beliefs.unmoved[-1, member], beliefs.mean[-1, member])
    roughness = np.sqrt(_FREEDOM / random.chisquare(_FREEDOM, (samples, 1)))
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(variances.clip(0))[:, None]
    state = mean + roughness * (root[member] @ random.normal(size=(samples, mean.shape[1], 1)))[..., 0]
    shocks = random.normal(size=(2, samples, days)) * roughness * np.sqrt(noise[member, None])
    still = state[:, [LEVEL]] + np.sqrt(_LASTING[member, None]) * shocks[0].cumsum(axis=1)
    deviation = state[:, DEVIATION]
    for day in range(days):
        deviation = _PERSISTENCE[member] * deviation + np.sqrt(1 - _LASTING[member]) * shocks[1, :, day]
        still[:, day] += deviation
    return Draws(still, state[:, EFFECTS], mean[:, EFFECTS], _POWER[member])


def _shock(error: np.ndarray, unknown: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """The variance of today's shock, by three EM steps on the t distribution as a mixture of normals."""
    shock = noise
    for _ in range(3):
        share = shock / (unknown + shock)
        shock = (_FREEDOM * noise + (share * error) ** 2 + share * unknown) / (_FREEDOM + 1)
    return shock


def _noise_seen(error: np.ndarray, unknown: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """What one error says about the noise. An outlier counts little, yet enough to end a calm spell."""
    ratio = error**2 / (unknown + noise)
    bounded = (_FREEDOM + 1) * ratio / (_FREEDOM + ratio)
    return np.maximum(noise * np.maximum(bounded, _OUTLIER_WEIGHT * ratio), _LEAST_NOISE)


def _box_cox(use: np.ndarray, power: np.ndarray) -> np.ndarray:
    return (use + _OFFSET) ** power / power


def _inverse_box_cox(transformed: np.ndarray, power: np.ndarray) -> np.ndarray:
    return np.maximum(np.maximum(transformed * power, 0) ** (1 / power) - _OFFSET, 0)
