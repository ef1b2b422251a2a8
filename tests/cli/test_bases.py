import pytest


@pytest.mark.parametrize(
    "model",
    [
        "additive({'a': trigonometric(2, (0, 40))})",
        "additive({'b': haar(1)})",
        "additive({'b': wavelet(1, 'db2')})",
        "additive({'b': histogram(3)})",
        "piecewise(cells=2)",
        "BSpline(2)",
        "tensor(polynomial(1))",
        "total_degree(polynomial(2))",
        "formula(['a', 'log(b)', 'kind=p', 'a*b'])",
        "nested(polynomial(3))",
        "linear, spline",
    ],
)
def test_every_kind_of_basis_is_a_model(fewfit, lab, model):
    fewfit("model s", model)
    fewfit("ask s -n 50 -o sheet.csv")
    lab.fill("sheet.csv")
    fewfit("tell s sheet.csv")
    table = fewfit("predict s pool.csv").table
    errors = [abs(value - lab.truth[name]) for name, value in table.select("name", "prediction").rows()]
    assert sum(errors) / len(errors) < 2  # predicting the mean misses by 5
