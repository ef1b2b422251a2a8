"""Lab measurements: model the yield of 2,000 reactions from a few plates, through the mishaps of a real campaign.

Run it in an empty folder. It leaves the study in lab-study/ and its report in lab.html.
"""

import numpy as np
from pretend_lab import measure, reactions

import fewfit

PLATE, MOST_PLATES, TARGET = 48, 6, 2.5

pool = reactions()
campaign = fewfit.Campaign(pool, id="sample", label="yield", seed=0, path="lab-study")
campaign.aim(error=TARGET)

# Ten reactions were run last year. They count in the fit, and are never asked for.
campaign.tell(pool["sample"][:10], measure(pool[:10]))

# On the first plate one well dries out, and one result is typed wrongly and then put right.
plate = campaign.ask(PLATE)
yields = measure(plate.rows)
campaign.fail(plate.ids[:1], note="dried out")
campaign.tell(plate.ids[1:], [10 * yields[1], *yields[2:]])
campaign.correct(plate.ids[1:2], yields[1:2], note="lost decimal point")

# Weeks may pass between plates: everything is in the folder.
campaign = fewfit.Campaign.open("lab-study")
for _ in range(MOST_PLATES):
    plan = campaign.plan()
    print(f"{campaign.status().labelled} measured. {plan}")
    if plan.verdict in ("met", "unreachable"):
        break
    plate = campaign.ask(PLATE)
    campaign.tell(plate.ids, measure(plate.rows))

fit = campaign.fit()
predictions, (lower, upper) = fit.predict(), fit.predict_interval()
best = int(predictions.argmax())
print(f"The most promising reaction should yield {lower[best]:.0f} to {upper[best]:.0f}%: {pool.row(best, named=True)}")

# Only a pretend lab can check the claim on every reaction that was not run.
not_run = ~pool["sample"].is_in(campaign.labels()["sample"].to_list()).to_numpy()
true_error = np.sqrt(np.mean((predictions - measure(pool))[not_run] ** 2))
print(f"fewfit says that the error is {fit.error}. It is {true_error:.2f}.")

campaign.report("lab.html")
