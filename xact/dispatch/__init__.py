"""From a public call to a back end: whose arrays these are, which dtypes result, and which program runs."""
