"""Sampler settings that every backend uses above temperature 0.

There is no repeat penalty anywhere: most replies copy code, which a penalty would corrupt.
"""

TOP_K = 40
TOP_P = 0.95
MIN_P = 0.05
SEED_RANGE = 2**31  # backends take other values to mean "random"
