"""Redo both primers: print their key numbers, and save every figure.

Usage: python examples/primer_figures.py [FOLDER]
"""

import sys

import sigpca
from sigpca import primers, synth

folder = sys.argv[1] if len(sys.argv) > 1 else "primer_figures"

# LabKitty does not centre its data.
print(sigpca.decompose(synth.two_components().data, 2, center=False), end="\n\n")

pca = sigpca.decompose(synth.two_variables())
print(pca, end="\n\n")
print(sigpca.plot.loads_table(pca).round(4), end="\n\n")

try:
    for path in primers.save_all(folder):
        print("Wrote", path)
except sigpca.InputError as error:
    sys.exit(str(error))
