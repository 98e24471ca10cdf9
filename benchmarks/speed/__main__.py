"""Print each piece of work beside its fastest peer, with the ratio and the target."""

import argparse
import warnings

from benchmarks.speed import boosted, hypergraph, large, linear, measure, serving, sweep
from rarefit._kernels import isa, threads

SECTIONS = {
    **linear.SECTIONS,
    **hypergraph.SECTIONS,
    **boosted.SECTIONS,
    **serving.SECTIONS,
    **large.SECTIONS,
    **sweep.SECTIONS,
}
USUAL = [*linear.SECTIONS, *hypergraph.SECTIONS]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"all, or some of: {', '.join(SECTIONS)}")
    parser.add_argument("--scale", type=float, default=1, help="a factor on every row count")
    parser.add_argument("--patience", type=float, default=0.7, help="seconds spent on repeats")
    options = parser.parse_args()
    names = list(SECTIONS) if options.sections == ["all"] else options.sections or USUAL
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(unknown)}")
    measure.PATIENCE = options.patience
    warnings.simplefilter("ignore")  # the peers' advice on convergence

    print(f"{isa.current()}, {threads.thread_count(None)} threads\n")
    print("| Work | rarefit | Beside | Theirs | Ratio | Target | Held-out score |")
    print("|---|---|---|---|---|---|---|")
    for name in names:
        for line in SECTIONS[name](
            lambda n_rows: max(int(n_rows * options.scale), min(n_rows, 1000))
        ):
            print(line, flush=True)


if __name__ == "__main__":
    main()
