import numpy as np

import euclase


def test_a_shrunk_covariance_of_few_samples_is_stored_as_its_factors():
    samples = np.random.default_rng(0).standard_normal((160, 900))
    cov = 0.8 * np.cov(samples, rowvar=False) + 0.2 * np.eye(900)
    model = euclase.compress(cov, ratio=20)
    np.testing.assert_allclose(model.to_dense(), cov, atol=1e-4)
    assert model.report.kl < 1e-4
