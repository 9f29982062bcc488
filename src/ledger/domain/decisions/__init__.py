"""From a proposal to a tier and a hold: its price, the checks, quotes and returns."""
