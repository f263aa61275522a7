"""The layers of a small pre-norm transformer (Vaswani et al., 2017; Xiong et al., 2020)."""

from torch import Tensor, nn
from torch.nn import functional


class FeedForward(nn.Module):
    """A residual two-layer perceptron that starts as the identity."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.widen = nn.Linear(width, hidden)
        self.narrow = nn.Linear(hidden, width, bias=False)
        nn.init.zeros_(self.narrow.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + self.narrow(self.widen(self.norm(tokens)).relu())


class Block(nn.Module):
    """Self-attention over all tokens, then a perceptron on each."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.LayerNorm(width, elementwise_affine=False)
        self.project = nn.Linear(width, 3 * width, bias=False)
        self.merge = nn.Linear(width, width, bias=False)
        self.feed_forward = FeedForward(width, 3 * width)
        nn.init.zeros_(self.merge.weight)

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.project(self.norm(tokens)).unflatten(-1, (3, self.heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4).unbind()
        attended = functional.softmax(query @ key.mT * query.shape[-1] ** -0.5, -1) @ value
        return self.feed_forward(tokens + self.merge(attended.transpose(1, 2).flatten(2)))
