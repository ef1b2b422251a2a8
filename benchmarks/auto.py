"""model="auto" beside its peers: its mean squared error on the unlabelled rows, divided by theirs.

python benchmarks/auto.py FOLDER           # narrow tables: 4 rounds of 40, against LCMD's rows
python benchmarks/auto.py FOLDER --wide    # wide tables: one round of 60 or 160, against Kennard-Stone's rows
"""

import numpy as np
import tables

import fewfit

ONE_LENGTH = ("Gaussian process", "extra trees")
ANY_KERNEL = (*ONE_LENGTH, "Gaussian process, a length per column")


def error(table, sizes, runs, **options):
    errors = []
    for seed in range(runs):
        campaign = fewfit.Campaign(table.features, "auto", seed, **options)
        for size in sizes:
            batch = campaign.ask(size)
            campaign.tell(batch.ids, table.y[batch.ids])
        errors.append(np.delete(campaign.fit().predict() - table.y, campaign.labels()["id"]) ** 2)
    return np.mean(errors)


def peer_error(table, picker, count, models, runs):
    """That of the best of the models on this table, chosen with hindsight."""
    import peers

    samples = [peers.picks(picker, table.x, table.y, count, seed) for seed in range(runs)]
    return min(np.mean([peers.error(model, table.x, table.y, rows) for rows in samples]) for model in models)


parser = tables.arguments(__doc__, runs=8)
parser.add_argument("--wide", action="store_true")
args = parser.parse_args()
found = tables.load(args.folder, args.wide, args.only)
if args.wide:
    contests = {(n,): [("kennard-stone", n, ("PLS", "ridge"), 1, "Kennard-Stone, PLS or ridge")] for n in (60, 160)}
else:
    contests = {
        (40,) * 4: [
            ("bmdal_reg LCMD", 160, ONE_LENGTH, 8, "LCMD 160, process or trees"),
            ("bmdal_reg LCMD", 160, ANY_KERNEL, 8, "LCMD 160, also a length per column"),
            ("bmdal_reg LCMD", 320, ONE_LENGTH, 8, "LCMD 320, process or trees"),
        ]
    }
tables.print_header(table.name for table in found)
for sizes, rivals in contests.items():
    ours = np.array([error(table, sizes, args.runs) for table in found])
    tables.print_row(f"{sum(sizes)} / the labels' variance", ours / [table.y.var() for table in found])
    for *rival, title in () if args.no_peers else rivals:
        tables.print_row(f"{sum(sizes)} / {title}", ours / [peer_error(table, *rival) for table in found])
