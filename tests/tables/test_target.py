import numpy as np
import pytest

import fewfit
from fewfit.errors import FewfitWarning, InputError
from fewfit.tables.pool import Pool
from fewfit.tables.target import target_ratio

X = np.random.default_rng(0).standard_normal((3000, 4))


def cases(ratio, count=400):
    rng = np.random.default_rng(1)
    x = rng.standard_normal((50_000, 4))
    return x[rng.choice(len(x), count, p=ratio(x) / ratio(x).sum())]


@pytest.mark.parametrize(
    "ratio", [lambda x: np.ones(len(x)), lambda x: np.exp(x[:, 0]), lambda x: (x[:, 0] > 0.5) * (x[:, 1] < 0) * 1.0]
)
def test_it_recovers_a_known_ratio(ratio):
    q, truth = target_ratio(Pool(X), cases(ratio))(X), ratio(X) / ratio(X).mean()
    assert q.mean() == pytest.approx(1)
    assert q.min() >= 0.01
    assert np.abs(q - truth).mean() / 2 < 0.2  # total variation; even weights are 0.38 and 0.85 from the last two


def test_a_target_table_makes_a_wrong_model_right_where_it_matters():
    truth = lambda x: x[:, 0] ** 2
    target = cases(lambda x: (x[:, 0] > 1) * 1.0)

    def error(**options):
        campaign = fewfit.Campaign(X, model="linear", seed=0, **options)
        batch = campaign.ask(80)
        campaign.tell(batch.ids, truth(X[batch.ids]))
        return np.mean((campaign.fit().predict(target) - truth(target)) ** 2)

    assert error(target_weight=target) < error() / 5


def test_cases_beyond_the_pool_are_reported():
    with pytest.warns(FewfitWarning, match="resemble"):
        target_ratio(Pool(X), X[:300] + 20)


def test_too_few_cases_are_refused():
    with pytest.raises(InputError, match="2 rows"):
        target_ratio(Pool(X), X[:2])
    assert np.isfinite(target_ratio(Pool(X[:6]), X[:6])(X)).all()
