"""Whether each of the paper's claims holds under a protocol, with the evidence in a few words."""

from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hortcast.evaluation.replay import JOINT
from hortcast.glossary import label
from hortcast.periods import DAY_HOURS
from hortcast.studies.microclimate.study import Study
from hortcast.studies.microclimate.trials import CYCLIC_WIND, FEATURED

Verdict = tuple[bool | Literal["undecided"] | None, str]  # None where it is not tested
_WORDS = {True: "Holds", False: "Does not hold", "undecided": "Undecided", None: "Not tested"}
_LEVEL = 0.05
_PUBLISHED_R2, _NEAR_R2, _NEAR_COVERAGE = 0.93, 0.03, 0.03
_WIDE_RHO, _SUBSTANTIAL = 1.5, 0.3  # a range of correlations, of the 2 that is possible


class Claims:
    """The claims of sections 3 and 4, for the probabilistic CNN at the featured window."""

    def __init__(self, study: Study, table: pd.DataFrame, protocol: str) -> None:
        self.study, self.protocol = study, protocol
        self.rows = table[table["protocol"] == protocol]
        self.own = self.rows[
            (self.rows["model"] == FEATURED) & (self.rows["window"] == study.budget.featured_window)
        ]
        self.tests = study.comparisons(protocol)
        self.runs = [study.uncertainty(protocol, run) for run in range(len(study.budget.seeds))]

    def verdicts(self) -> dict[str, str]:
        """By claim."""
        claims = {
            "Its mean R² is about 0.93": self._accuracy(),
            "It is no worse than the deterministic CNN": self._none_better("cnn_deterministic"),
            "It is better than the probabilistic LSTM": self._beats_lstm(),
            "No window is better than 24 h": self._window(),
            "Wind direction as sine and cosine gains nothing": self._none_better(CYCLIC_WIND),
            "Its 90 % intervals hold 90 %": self._coverage(),
            "The inside climate matters most": self._importance(),
            "σ is larger in rare conditions": self._rarity(),
            "CO₂ has the largest σ for its level": self._noisiest(),
            "Predicted correlations span nearly −1 to 1": self._rho(),
            "The global correlation depends on the sampling": self._sampling(),
        }
        return {claim: f"{_WORDS[holds]}: {why}" for claim, (holds, why) in claims.items()}

    def _values(self, metric: str) -> pd.DataFrame:
        return self.own[(self.own["metric"] == metric) & (self.own["target"] != JOINT)]

    def _accuracy(self) -> Verdict:
        mean = self._values("r2")["value"].mean()
        return bool(mean >= _PUBLISHED_R2 - _NEAR_R2), f"{mean:.2f}"

    def _against(self, rival: str) -> tuple[int, int, int]:
        """On how many variables the featured network is clearly better and clearly worse, and of how many."""
        tests = self.tests[(self.tests["model"] == FEATURED) & (self.tests["against"] == rival)]
        clear = tests.loc[tests["p_holm"] < _LEVEL, "estimate"]
        return int((clear < 0).sum()), int((clear > 0).sum()), len(tests)

    def _none_better(self, rival: str) -> Verdict:
        better, worse, count = self._against(rival)
        if not count:
            return None, "the data has no wind direction"
        why = f"the plain probabilistic CNN is clearly better on {better} and worse on {worse} of {count}"
        return not worse, why

    def _beats_lstm(self) -> Verdict:
        better, worse, count = self._against("lstm")
        return better > worse, f"clearly better on {better} and worse on {worse} of {count}"

    def _window(self) -> Verdict:
        """It holds if no other scores better, and fails if one does by more than chance.

        Chance is two standard errors of a difference, from the spread between seeds at the featured window.
        """
        rows = self.rows[(self.rows["model"] == FEATURED) & (self.rows["metric"] == "rmse")]
        rmse = np.log(rows.pivot(index=["window", "seed"], columns="target", values="value")).mean(axis=1)
        featured = self.study.budget.featured_window
        if featured != 24 or len(self.study.budget.windows) < 2 or len(self.study.budget.seeds) < 2:
            return None, "it needs that window, another, and two seeds"
        # A seed also draws the shuffled split, so only runs of one seed are set side by side.
        paired = rmse.unstack(0).sub(rmse[featured], axis=0).drop(columns=featured)
        change, chance = paired.mean(), 2 * np.sqrt(2 / paired.count().min()) * rmse[featured].std()
        changes = ", ".join(f"{np.expm1(value):+.0%} at {window} h" for window, value in change.items())
        why = f"RMSE {changes}, where chance is ±{chance:.0%}"
        return ("undecided", why) if -chance <= change.min() < 0 else (bool(change.min() >= 0), why)

    def _coverage(self) -> Verdict:
        mean = self._values("coverage_90")["value"].mean()
        return bool(abs(mean - 0.9) <= _NEAR_COVERAGE), f"{mean:.0%}"

    def _importance(self) -> Verdict:
        rows = self.own[self.own["metric"] == "group_importance"]
        order = rows.groupby("input")["value"].mean().sort_values(ascending=False).index
        return order[0] == "inside", f"the order is {', '.join(order)}"

    def _rarity(self) -> Verdict:
        tests = [run.rarity_test(name) for run in self.runs for name in run.centre]
        count = sum(test.estimate < 0 and test.p_value < _LEVEL for test in tests)
        return count > len(tests) / 2, f"in {count} of {len(tests)} variables and seeds"

    def _noisiest(self) -> Verdict:
        level = self.study.datasets[self.protocol].measured.median()
        share = pd.concat([run.sigma for run in self.runs]).median() / level
        shares = ", ".join(f"{label(name)} {share[name]:.1%}" for name in level.index)
        return (share.idxmax() == "co2" if "co2" in level else None), shares

    def _rho(self) -> Verdict:
        spans = pd.Series([np.ptp(rho) for run in self.runs for _, rho in run.rho.items()], dtype=float)
        if spans.empty:
            return None, "it needs two variables"
        why = f"a pair's spans {spans.median():.2f} of the possible 2, as a median over pairs and seeds"
        return bool(spans.median() > _WIDE_RHO), why

    def _sampling(self) -> Verdict:
        """Most pairs must move substantially with the hour of a daily reading, and by more than so few readings would.

        Fisher's z of n readings has a standard error of 1/√(n − 3); the level is shared among the day's hours.
        """
        daily = self.study.sampled().query(f"interval == {DAY_HOURS}")
        if daily.empty:
            return None, "it needs two variables"
        extremes = daily.groupby(["target", "against"])["value"].agg(["min", "max"])
        spans = extremes["max"] - extremes["min"]
        in_z = np.arctanh(extremes["max"]) - np.arctanh(extremes["min"])
        days = len(self.study.datasets[self.protocol].measured.dropna()) / DAY_HOURS
        chance = 2 * ndtri(1 - _LEVEL / 2 / DAY_HOURS) / np.sqrt(days - 3)
        why = f"a pair's moves by {spans.min():.2f} to {spans.max():.2f}"
        if spans.median() <= _SUBSTANTIAL:
            return False, why
        return (True, why) if in_z.median() > chance else ("undecided", f"{why}, which is within chance")
