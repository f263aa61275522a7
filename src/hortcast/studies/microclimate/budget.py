"""How much of the paper's grid to run."""

from dataclasses import dataclass

from hortcast.training.loop import Recipe

# Section 2.2.4 of the paper. It runs every epoch; the weights of the best one on validation are kept.
# Clipping the gradient is our addition: one outlier under a narrow σ can otherwise wreck the likelihood.
PAPER_RECIPE = Recipe(
    epochs=1000, batch_size=16, learning_rate=0.002, patience=None, plateau=50, epsilon=1e-6, clip=1.0
)
PAPER_SEEDS = (3, 141, 4755, 94_955, 240_707)
PAPER_WINDOWS = (6, 12, 24, 48)


@dataclass(frozen=True)
class Budget:
    """The grid's size.

    Attributes:
        examples: A cap on the training examples, evenly spread, to bound the time.
        other_seeds: How many of the seeds the windows besides the featured one get; None is all.
    """

    recipe: Recipe = PAPER_RECIPE
    seeds: tuple[int, ...] = PAPER_SEEDS
    windows: tuple[int, ...] = PAPER_WINDOWS
    examples: int | None = None
    other_seeds: int | None = None

    @property
    def featured_window(self) -> int:
        """The window of the headline tables: the paper's best, and never chosen by test scores."""
        return 24 if 24 in self.windows else self.windows[-1]

    def seeds_at(self, window: int) -> tuple[int, ...]:
        """The seeds that are run with a window."""
        return self.seeds if window == self.featured_window else self.seeds[: self.other_seeds]

    def __str__(self) -> str:
        epochs, seeds = f"{self.recipe.epochs} epochs", f"{len(self.seeds)} of {len(PAPER_SEEDS)} seeds"
        if self.recipe.patience:
            epochs += f" or {self.recipe.patience} without a better validation loss"
        if self.other_seeds:
            seeds += f" at {self.featured_window} h and {self.other_seeds} at other windows"
        windows = f"windows of {', '.join(map(str, self.windows))} h"
        parts = [epochs, f"batches of {self.recipe.batch_size}", seeds, windows]
        if self.examples:
            parts.append(f"at most {self.examples} training examples")
        return f"{'Full' if self == PAPER else 'Reduced'} budget: {', '.join(parts)}"


PAPER = Budget()
QUICK = Budget(
    Recipe(epochs=6, batch_size=32, learning_rate=0.002, patience=None, epsilon=1e-6, clip=1.0),
    PAPER_SEEDS[:1],
    examples=2000,
)
