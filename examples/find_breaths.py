"""Print the measures of each breath in a recording, or in a simulated chest by default.

Usage: python find_breaths.py [RECORDING]
"""

import sys

import eitflow
from eitflow.eit.breathing.phantom import breathing_chest

model = eitflow.load("lungs16")
if len(sys.argv) > 1:
    breaths = model.breaths(eitflow.read(sys.argv[1]))
else:
    breaths = model.breaths(breathing_chest(), rig="eidors", rate=20)

for breath in breaths:
    rate = f"{breath.rate:.1f} a minute" if breath.rate else "no rate"
    print(f"frame {breath.peak}: right lung {breath.shares['right']}, {rate}")
