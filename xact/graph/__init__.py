"""The typed expression graph that formulas build and back ends read."""
