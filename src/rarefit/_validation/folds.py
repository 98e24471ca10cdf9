"""The fold loop: a model for each fold, and their scores of the rows that they did not see."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil
from numbers import Integral
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.labels import factorize
from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._types import Floats, Indices
from rarefit._validation.alignment import align
from rarefit._validation.effects import design_effects, overfit_effect, weight_effects
from rarefit._validation.settings import Settings
from rarefit._validation.splits import USUAL_FOLDS, Split, ask_splitter, deal
from rarefit._validation.twins import find_twins

Result = TypeVar("Result")
# A model, as its scores of some of the sample's rows.
Scorer: TypeAlias = Callable[[Indices], Floats]

# Training rows on which two models are compared. Their ranks differ little, so a few will do.
_SHARED_ROWS = 4000


class Plan(NamedTuple):
    """The folds to deal where `cv` does not say."""

    n_folds: int
    fewest_used: int
    enough_held_out: int  # rows of the rarest class
    at_once: int = 1  # a multiple of this is used, so that no thread waits for a last fold


_USUAL_PLAN = Plan(USUAL_FOLDS, 1, 1200)  # which pin a score down to about a percentage point


class Folds:
    """The folds that `cv` asks for; or else the plan's, of which few are used if rare rows abound.

    A fold that cannot train, for lack of a class, is left out. If the rest do not hold out two
    classes between them, there are none.
    """

    def __init__(
        self, data: TrainingData, sample: Examples, settings: Settings, plan: Plan = _USUAL_PLAN
    ) -> None:
        self._sample, self._settings = sample, settings
        self._class_totals, costs = data.class_totals, settings.row_costs
        self._regrets = None if costs is None else costs.of_rows(sample.block, slice(None))
        # A number for each row, shared by rows that are held out together.
        if sample.groups is None:
            self.units = find_twins(sample)
        else:
            self.units = factorize(sample.groups, "groups")[1].astype(np.intp)
        cv = settings.cv
        is_ours = cv is None or isinstance(cv, Integral)
        splits = self._deal(data, plan) if is_ours else ask_splitter(data, sample, cv, self.units)
        folds = [(sample.reweighted(sample.weights * times), test) for times, test in splits]
        folds = [(train, test) for train, test in folds if len(test) and train.class_totals.all()]
        held_out = sum(np.bincount(sample.labels[t], minlength=sample.n_classes) for _, t in folds)
        if np.count_nonzero(held_out) < 2:
            if not is_ours and data.class_rows.min() >= 2:
                raise ValueError(
                    "cv gives no usable folds: some fold must train on every class, and the folds "
                    "that do must hold out rows of two classes between them, from groups that did "
                    "not train."
                )
            folds = []
        self.trains = [train for train, _ in folds]  # with no weight on the rows held out
        self.tests = [test for _, test in folds]

    def __len__(self) -> int:
        return len(self.tests)

    def fit(self, fit_one: Callable[..., Result], *by_fold: Iterable[Any]) -> list[Result]:
        """``fit_one(train, ...)`` for each fold, with that fold's item of each further list."""
        self._settings.expect(len(self))
        results = []
        for arguments in zip(self.trains, *by_fold, strict=True):
            results.append(fit_one(*arguments))
            self._settings.advance()
        return results

    def predict(self, scorers: Sequence[Scorer]) -> Floats:
        """Each fold's values for the rows that it holds out, one fold after another."""
        return np.concatenate([s(test) for s, test in zip(scorers, self.tests, strict=True)])

    def held_out(self, values: Floats) -> Scores:
        """Values from `predict`, weighted to stand for the whole table."""
        sample, rows = self._sample, np.concatenate(self.tests)
        labels, times = sample.labels[rows], np.bincount(rows)[rows]
        weights = sample.weights[rows] / times  # a row that is held out many times counts once
        totals = np.bincount(labels, weights, sample.n_classes)
        weights *= self._class_totals[labels] / totals[labels]
        regrets = None if self._regrets is None else self._regrets[rows]
        return Scores(
            values, labels, weights, weights**2 * times, is_held_out=True, regrets=regrets
        )

    @cached_property
    def shared(self) -> Indices:
        """The rows on which the final model is compared with the folds'; all, with no folds."""
        n_rows = len(self._sample)
        return self._settings.rng.permutation(n_rows)[:_SHARED_ROWS] if self else np.arange(n_rows)

    def judge(self, scorers: Sequence[Scorer], final: Floats) -> Scores:
        """How the final model will score new rows, as far as the folds' models can tell.

        `final` are its scores of the `shared` rows. With no folds, they are all there is.
        """
        sample, shared, parts = self._sample, self.shared, []
        if not self:
            return Scores.in_sample(sample, final)
        for scorer, train, test in zip(scorers, self.trains, self.tests, strict=True):
            trained = train.weights[shared] > 0
            values = scorer(np.concatenate([test, shared[trained]]))
            parts.append(align(values[: len(test)], values[len(test) :], final[trained]))
        scores = self.held_out(np.concatenate(parts))
        effects = design_effects(scores, self.units[np.concatenate(self.tests)])
        effects *= weight_effects(scores) * overfit_effect(scores, final, sample.labels[shared])
        return replace(scores, variances=scores.variances * effects[scores.labels])

    def _deal(self, data: TrainingData, plan: Plan) -> list[Split]:
        sample, settings = self._sample, self._settings
        n_folds = n_used = int(settings.cv or plan.n_folds)
        if not settings.needs_all_folds:
            n_rare = np.minimum(np.bincount(sample.labels), data.effective_rows).min()
            n_used = ceil(plan.enough_held_out * n_folds / n_rare)
            n_used = min(plan.at_once * ceil(max(n_used, plan.fewest_used) / plan.at_once), n_folds)
        fold_of = deal(sample, self.units, n_folds, settings.rng)
        return [Split(fold_of != k, np.flatnonzero(fold_of == k)) for k in range(n_used)]
