"""The formulas of sections 2.4 and 2.5 and of the appendix, as printed. All of them broadcast over arrays.

d is a model's dimension and d_r the constant that the paper calls d(r). `log_among` is minus the logarithm of a
scheme's weight in the union bound: log k(k+1) for the k-th, or log M for each of M (Remark 2.4.7).
"""

import numpy as np

from fewfit.rows import Array

Number = float | Array

KAPPA = (np.sqrt(17) + 1) / 2


def gram_deviation_bound(K: Number, d: Number, n: Number, delta: Number, norm: Number = 1.0) -> Number:
    """Lemma 4.0.1: κK √(d/(nΛ)) √(2 log(2^¾ d/δ)), for rows no longer than K√d and Λ = `norm`."""
    return KAPPA * K * np.sqrt(d / (n * norm)) * np.sqrt(2 * np.log(2**0.75 * d / delta))


def beta_tilde(
    c_m: Number, d: Number, Q: Number, n: Number, p_min: Number, delta: Number, log_among: Number = 0.0
) -> Number:
    """Eq. (5): c_m κ √(dQ/(n p_min)) √(2 log(2^(7/4) d k(k+1)/δ))."""
    return c_m * KAPPA * np.sqrt(d * Q / (n * p_min)) * np.sqrt(2 * (np.log(2**1.75 * d / delta) + log_among))


def beta(c_m: Number, d: Number, Q: Number, n: Number, p_min: Number, delta: Number, log_among: Number = 0.0) -> Number:
    """The β of eq. (9): β̃ with δ shared among the models, as δ/(3d(d+1))."""
    return beta_tilde(c_m, d, Q, n, p_min, delta / (3 * d * (d + 1)), log_among)


def inverse_gram_bound(beta: Number, defect: Number = 0.0) -> Number:
    """Eq. (16): ‖A⁻¹‖ ≤ 1/(1 − √(1 + e) β̃ − e), for a defect e in AS. Infinite where the series diverges."""
    with np.errstate(divide="ignore"):
        return 1 / np.maximum(1 - np.sqrt(1 + defect) * beta - defect, 0)


def B1(bias: Number, beta: Number) -> Number:
    """Eq. (4), the bound of Lemma 2.4.3: ‖x0 − x_m‖² (β̃(1 + √β̃))², with bias = ‖x0 − x_m‖."""
    return (bias * beta * (1 + np.sqrt(beta))) ** 2


def B2(
    sigma: Number, T: Number, Q: Number, n: Number, delta: Number, theta: Number, r: float = 2.0, d_r: float = 1.0
) -> Number:
    """Eq. (6), the bound of Lemma 2.4.4: σ²r(1 + θ)(T + Q)/n + σ²Q log²(2/δ)/(d_r n)."""
    return lemma_4_0_2(sigma, T, Q, theta, Q * np.log(2 / delta) ** 2 / d_r, r, d_r)[0] / n


def kraft_theta(d: Number, log_count: Number, r: float = 2.0, d_r: float = 1.0) -> Number:
    """θ = log²(M + 1)/(d_r r(d + 1)), with which the Kraft sum over M items is M/(M + 1). log_count is log M."""
    return np.logaddexp(log_count, 0) ** 2 / (d_r * r * (d + 1))


def kraft_sum(theta: Number, d: Number, r: float = 2.0, d_r: float = 1.0) -> float:
    """Σ exp(−√(d_r r θ(d + 1))), which eqs. (6) and (10) need to be below 1."""
    return float(np.exp(-np.sqrt(d_r * r * theta * (d + 1))).sum())


def lemma_4_0_2(
    sigma: Number, trace: Number, rho: Number, theta: Number, u: Number, r: float = 2.0, d_r: float = 1.0
) -> tuple[Number, Number]:
    """A level σ²(r(1 + θ)(Tr + ρ) + u) for |Aε|², and its tail probability exp(−√(d_r(u/ρ + rθ(Tr/ρ + 1)))).

    Tr and ρ are the trace and the largest eigenvalue of A'A.
    """
    level = sigma**2 * (r * (1 + theta) * (trace + rho) + u)
    with np.errstate(invalid="ignore"):  # θ = 0 with an infinite trace
        return level, np.exp(-np.sqrt(d_r * (u / rho + r * theta * (trace / rho + 1))))


def pen0(C: Number, d: Number, Q: Number, n: Number, p_min: Number, delta: Number, log_among: Number = 0.0) -> Number:
    """Eq. (8): (QC²/p_min) √(log(6d(d+1)/δ)/(2n)). Lemma 4.0.4 is true only with `log_among`, which the print lacks."""
    return Q * C**2 / p_min * np.sqrt((np.log(6 * d * (d + 1) / delta) + log_among) / (2 * n))


def pen1(C: Number, Q: Number, beta: Number) -> Number:
    """Eq. (9): QCβ²(1 + √β)². Pass C² for a penalty in the units of the loss."""
    return Q * C * B1(1.0, beta)


def pen2(
    sigma: Number, T: Number, Q: Number, n: Number, delta: Number, theta: Number, r: float = 2.0, d_r: float = 1.0
) -> Number:
    """Eq. (10): σ²(r(1 + θ)(T + Q)/n + Q log²(6/δ)/(d_r n))."""
    return B2(sigma, T, Q, n, delta / 3, theta, r, d_r)


def pen_terms(
    pen0: Number, pen1: Number, pen2: Number, p_min: Number, gamma: float, drift: Number = 0.0
) -> dict[str, Number]:
    """The four terms of the penalty in eq. (11), with drift = (c + 1) n^−(1+α) QC."""
    return {
        "pen0": 2 * pen0,
        "pen1": (1 / p_min + 1 / gamma) * pen1,
        "pen2": ((2 / gamma + 1) / p_min**2 + 1 / gamma) * pen2,
        "drift": 2 * (drift / p_min) ** 2,
    }


def pen(pen0: Number, pen1: Number, pen2: Number, p_min: Number, gamma: float, drift: Number = 0.0) -> Number:
    """The penalty in eq. (11): 2 pen0 + (1/p_min + 1/γ) pen1 + ((2/γ + 1)/p_min² + 1/γ) pen2 + 2(drift/p_min)²."""
    return sum(pen_terms(pen0, pen1, pen2, p_min, gamma, drift).values())
