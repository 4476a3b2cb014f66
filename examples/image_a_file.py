"""Image a tank without a server.

Usage: python image_a_file.py FRAME REFERENCE [RIG]
"""

import sys

import eitflow

frame, empty = eitflow.read(sys.argv[1]), eitflow.read(sys.argv[2])
rig = sys.argv[3] if len(sys.argv) > 3 else frame.rig
result = eitflow.load("tank16").posterior(frame.mean(), reference=empty.mean(), rig=rig)
result.plot().savefig("tank.png")
print(result)
