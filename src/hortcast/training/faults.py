"""Learning to weigh the evidence for faults, from simulated ones and from those that are made from real records."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save
from torch.nn.functional import softplus

from hortcast.faults.classifier import Classifier
from hortcast.faults.evidence import Normal
from hortcast.faults.signals import log_of
from hortcast.faults.sudden import PERIOD_HOURS
from hortcast.glossary import FAULT_KINDS
from hortcast.simulate.faults import FaultyRecord
from hortcast.training.loop import seeded

_KEPT_SHARE = 0.3  # of the sound hours, which are many
_MEMBERS, _WIDTHS = 6, (96, 64)
_BATCH = 256  # hours of each sort
_STEPS = 2500  # with twice as many, it learns the real houses by heart
_FAULTY_SHARE = 0.15  # of a batch
_YOUNG_HOURS, _OLD_WEIGHT = 5, 0.25  # noticing a fault matters more than confirming it
_OTHER_WEIGHT = 0.4  # beside each of the named kinds
_UNNOTED = 0.04  # the chance that an hour which plainly shows a fault is labelled sound, as in real records
_DROPOUT = 0.05


class Examples(NamedTuple):
    """Hours to learn from.

    Attributes:
        evidence: Array (hour, feature).
        truth: Array (hour, each kind and then any), with NaN for what counts neither way.
        age: The hours for which a fault has acted.
    """

    evidence: np.ndarray
    truth: np.ndarray
    age: np.ndarray


def together(parts: Iterable[Examples]) -> Examples:
    """As one."""
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))


def examples_of(record: FaultyRecord, rng: np.random.Generator) -> list[Examples]:
    """The hours of each of its periods, as they would be judged."""
    if "temp_air" not in record.table:
        return []
    log, row = log_of(record.table), np.arange(len(record.table))
    is_faulty, is_sound = (record.truth == 1).any(axis=1), (record.truth == 0).all(axis=1)
    truth = np.column_stack([record.truth, is_faulty]).astype(np.float16)
    age = row - np.maximum.accumulate(np.where(is_faulty, 0, row))
    is_kept = (is_faulty | (is_sound & (rng.random(len(row)) < _KEPT_SHARE))) & ~np.isnan(log["temp_air"])
    parts = []
    for start in range(rng.integers(PERIOD_HOURS), len(row), PERIOD_HOURS):
        if normal := Normal.of(log, start):
            kept = np.flatnonzero(is_kept[start : start + PERIOD_HOURS])
            evidence = normal.evidence(log, start, start + PERIOD_HOURS)[kept].astype(np.float16)
            parts.append(Examples(evidence, truth[start + kept], age[start + kept]))
    return parts


def train(sorts: list[Examples], steps: int = _STEPS, seed: int = 0) -> Classifier:
    """Each batch draws alike on each sort of examples, such as simulated and real."""
    rng, sizes = np.random.default_rng(seed), [sorts[0].evidence.shape[1], *_WIDTHS, len(FAULT_KINDS) + 1]
    with seeded(seed):
        layers = [torch.randn(_MEMBERS, ins + 1, outs) / (2 * ins**0.5) for ins, outs in pairwise(sizes)]
    optimiser = torch.optim.AdamW([layer.requires_grad_() for layer in layers], weight_decay=0.3)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=steps, pct_start=0.1)
    draws = [rng.choice(len(each.age), (steps, _BATCH), p=_chances(each)) for each in sorts]
    for drawn in zip(*draws, strict=True):
        batch = together(
            Examples(*(part[rows] for part in each)) for each, rows in zip(sorts, drawn, strict=True)
        )
        is_seen = rng.random(batch.evidence.shape, np.float32) > _DROPOUT
        values, truth = (
            torch.from_numpy(batch.evidence).float() * torch.from_numpy(is_seen),
            torch.from_numpy(batch.truth),
        )
        values = values / (1 - _DROPOUT)
        for depth, layer in enumerate(layers):
            values = (values.relu() if depth else values) @ layer[:, :-1] + layer[:, -1:]
        if_sound = -torch.log(_UNNOTED + (1 - _UNNOTED) * torch.sigmoid(-values))
        optimiser.zero_grad()
        ((truth == 1) * softplus(-values) + (truth == 0) * if_sound).mean().backward()
        optimiser.step()
        schedule.step()
    return Classifier([layer.detach().half().float().numpy() for layer in layers])


def _chances(examples: Examples) -> np.ndarray:
    """Of each hour to be drawn, such that the kinds come alike often."""
    acts, is_sound = examples.truth[:, :-1] == 1, examples.truth[:, -1] == 0
    weight = acts * np.where(examples.age <= _YOUNG_HOURS, 1, _OLD_WEIGHT)[:, None]
    weight = (
        weight / (weight.sum(axis=0) + 1) * np.where(np.equal(FAULT_KINDS, "other"), _OTHER_WEIGHT, 1)
    ).max(axis=1)
    return _FAULTY_SHARE * weight / weight.sum() + (1 - _FAULTY_SHARE) * is_sound / is_sound.sum()


def write(classifier: Classifier, path: Path) -> None:
    """As ``classifier.stored`` reads it."""
    layers = {f"layer_{depth}": layer.astype(np.float16) for depth, layer in enumerate(classifier.layers)}
    path.write_bytes(save(layers))
