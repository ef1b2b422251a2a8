import math

import numpy as np
import pytest

import fewfit


def answer(campaign, y, batch):
    campaign.tell(batch.ids, y[batch.ids])


def test_an_audit_speaks_of_the_frozen_model_and_its_labels_join_later_fits(replay, table, tmp_path):
    x, y = table
    campaign = replay(x, y, 40, path=tmp_path)
    frozen, early = campaign.fit().predict(), campaign.fit().labelled.positions
    batch = campaign.audit(29)
    campaign.correct(early[:1], [0.0])
    campaign.set_model("quadratic")
    answer(campaign, y, batch)
    campaign = fewfit.Campaign.open(tmp_path)
    audit, errors = campaign.audited(label_range=(-15, 25)), np.abs(y - frozen)
    assert audit.within.upper == pytest.approx(errors[batch.ids].max())
    assert audit.within.kind == audit.error.kind == "proved" and audit.rows == 1_460
    assert np.sqrt(np.mean(np.delete(errors, early) ** 2)) < audit.error.upper < 15
    assert campaign.audited_fit().predict() == pytest.approx(frozen)
    assert len(campaign.fit().labelled) == 69


def test_the_share_holds_as_often_as_claimed_under_wild_noise(replay, table):
    x, y = table[0][:300], np.random.default_rng(0).standard_cauchy(300)
    held = []
    for seed in range(100):
        campaign = replay(x, y, 10, seed=seed, design="uniform")
        fit = campaign.fit()
        answer(campaign, y, campaign.audit(40))
        errors = np.delete(np.abs(y - fit.predict()), fit.labelled.positions)
        held.append(np.mean(errors <= campaign.audited(confidence=0.8).within.upper + 1e-9) >= 0.9)
    assert 0.8 - 2 * 0.04 <= np.mean(held) < 0.99


def test_an_audit_says_what_it_still_needs_and_can_be_extended(replay, table):
    x, y = table
    campaign = replay(x, y, 40)
    frozen = campaign.fit().predict()
    first = campaign.audit(20)
    answer(campaign, y, first)
    assert "extend the audit by 8 more rows" in str(campaign.audited())
    second = campaign.audit(8, extend=True)
    campaign.tell(second.ids[1:], y[second.ids[1:]])
    campaign.fail(second.ids[:1])
    assert "failed rows count" in campaign.audited().within.reason  # the failed row might have been the worst
    campaign.tell(second.ids[:1], y[second.ids[:1]])
    assert campaign.audited().within.upper == pytest.approx(np.abs(y - frozen)[[*first.ids, *second.ids]].max())
    campaign.ask(1)
    with pytest.raises(fewfit.InputError, match="Start a new one"):
        campaign.audit(5, extend=True)


def test_a_refused_audit_changes_nothing(replay, table):
    campaign = replay(*table, 40)
    for call in campaign.audited, lambda: campaign.audit(0), lambda: campaign.audit(5_000):
        with pytest.raises(fewfit.InputError):
            call()
    assert campaign.status().rounds == 1
    campaign.audit(5)
    for label_range, message in ((0, 1), "lies outside"), ((3, -3), "lower first"), ((0, math.inf), "finite"):
        with pytest.raises(fewfit.InputError, match=message):
            campaign.audited(label_range)
