"""How much work the study does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Budget:
    """The defaults are the full budget.

    Attributes:
        examples: The most examples for a target, across training, validation and test.
        passes: How many examples a network may train on in all, which sets its epochs.
        lengths: How many of a protocol's window lengths are tuned among, from the shortest.
        decoder_epochs: Of fine-tuning TinyTimeMixer's decoder, after tuning.
        explained: The most test windows to explain.
        baselines, draws: Gradient SHAP's training windows, and its random points toward each.
        steps: Of Integrated Gradients. The small networks get eight times the steps and draws.
        cultivars: The most cultivars, largest first; None takes all.
    """

    name: str = "full"
    examples: int = 2000
    passes: int = 70_000
    trials: int = 12
    seeds: int = 3
    widths: tuple[int, ...] = (16, 32, 64)
    lengths: int = 4
    decoder_epochs: int = 5
    explained: int = 50
    baselines: int = 8
    draws: int = 2
    steps: int = 16
    cultivars: int | None = None

    def epochs(self, examples: int) -> int:
        """The most epochs for a training set of this size."""
        return min(max(self.passes // examples, 1), 100)


FULL = Budget()
QUICK = Budget(
    name="reduced",
    examples=700,
    passes=10_000,
    trials=3,
    seeds=2,
    widths=(16, 32),
    lengths=2,
    decoder_epochs=1,
    explained=24,
    baselines=4,
    draws=2,
    steps=8,
    cultivars=3,
)
