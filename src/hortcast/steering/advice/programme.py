"""An integer linear programme, built up in blocks and solved by HiGHS."""

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp

_SOLVER = {"mip_rel_gap": 0.03, "node_limit": 10}  # by nodes and not by time, so that advice repeats exactly


class Programme:
    """It minimises the cost of its variables, which are whole numbers from zero up."""

    def __init__(self) -> None:
        self._costs: list[np.ndarray] = []
        self._most: list[np.ndarray] = []
        self._rows: list[tuple[dict[int, np.ndarray], np.ndarray]] = []

    def variables(self, costs: np.ndarray, most: float | np.ndarray = np.inf) -> int:
        """Add a block, and give its number."""
        self._costs.append(costs)
        self._most.append(np.broadcast_to(most, costs.shape))
        return len(self._costs) - 1

    def require(self, terms: dict[int, np.ndarray], most: np.ndarray) -> None:
        """The sum of some blocks, each times a matrix, is at most ``most``."""
        self._rows.append((terms, most))

    def solved(self) -> np.ndarray | None:
        """All the variables, in the order of their blocks; None if no solution was found."""
        matrix = [
            [terms.get(block, np.zeros((len(most), len(costs)))) for block, costs in enumerate(self._costs)]
            for terms, most in self._rows
        ]
        conditions = LinearConstraint(
            1.0 * np.block(matrix), ub=np.concatenate([most for _, most in self._rows])
        )
        costs, bounds = np.concatenate(self._costs), Bounds(0, np.concatenate(self._most))
        return milp(costs, integrality=1, bounds=bounds, constraints=conditions, options=dict(_SOLVER)).x
