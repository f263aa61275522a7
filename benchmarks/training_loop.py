"""Samples a second of the training loop, beside a plain DataLoader loop of the same network and recipe."""

import time
from dataclasses import replace

import numpy as np
import torch
from torch.utils.data import DataLoader, TensorDataset

from hortcast.studies.microclimate.budget import PAPER_RECIPE
from hortcast.studies.microclimate.trials import NETWORKS, build
from hortcast.training.loop import train

RECIPE = replace(PAPER_RECIPE, epochs=1)


def plain(network, examples):
    optimiser = torch.optim.Adam(network.parameters(), RECIPE.learning_rate, eps=RECIPE.epsilon)
    for batch in DataLoader(TensorDataset(*examples), RECIPE.batch_size, shuffle=True):
        optimiser.zero_grad()
        network.loss(*batch).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), RECIPE.clip)
        optimiser.step()


def ours(network, examples):
    train(
        network,
        type(network).loss,
        examples,
        [part[:16] for part in examples],
        RECIPE,
        device=torch.device("cpu"),
    )


def main():
    torch.set_num_threads(1)  # as in the study, which gives each trial one core
    examples = 0.1 * torch.randn(1600, 1, 3), torch.rand(1600, 24, 45)
    for model in NETWORKS:
        rates = {plain: [], ours: []}
        for _ in range(4):
            for loop, found in rates.items():
                network, started = build(model, 45), time.process_time()
                loop(network, examples)
                found.append(len(examples[0]) / (time.process_time() - started))
        before, after = (np.median(found[1:]) for found in rates.values())
        print(f"{model}: {after:.0f} samples a second against {before:.0f}, {after / before:.2f} times")


if __name__ == "__main__":
    main()
