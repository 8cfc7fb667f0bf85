"""The command line."""

import argparse

from tools.fit.generate import FAMILIES, path_of, source_of

parser = argparse.ArgumentParser(prog="python -m tools.fit", description="Fit and write the coefficients.")
parser.add_argument("family", nargs="*", help=f"any of {', '.join(FAMILIES)}; all by default")
chosen = parser.parse_args().family or FAMILIES
if unknown := sorted(set(chosen) - set(FAMILIES)):
    parser.error(f"no such family: {', '.join(unknown)}")
for family in chosen:
    path_of(family).write_text(source_of(family))
    print(f"wrote {path_of(family)}")
