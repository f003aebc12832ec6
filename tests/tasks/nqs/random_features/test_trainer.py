import numpy as np
import pytest
from fitting import fit

from redescent.tasks.nqs.random_features.task import RandomFeatures
from redescent.tasks.nqs.random_features.trainer import RandomFeatureTrainer


def test_random_features_peak_where_they_equal_the_training_set():
    def median(width, metric):
        trainers = (
            RandomFeatureTrainer(RandomFeatures(width=width), seed, "cpu") for seed in range(5)
        )
        return np.median([fit(trainer, 1).metrics[metric] for trainer in trainers])

    assert median(192, "train_loss") < 1e-15 < median(128, "train_loss")
    assert median(192, "test_loss") > 30 * max(median(96, "test_loss"), median(512, "test_loss"))


def test_random_features_are_fitted_with_the_least_norm():
    trainer = RandomFeatureTrainer(RandomFeatures(width=40, lattice=2), 0, "cpu")
    trainer.advance(0, 1)
    seen, target = trainer.features[trainer.train], trainer.target[trainer.train]
    assert trainer.coefficients == pytest.approx(seen.T @ np.linalg.solve(seen @ seen.T, target))
