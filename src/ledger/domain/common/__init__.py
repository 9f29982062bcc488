"""Money, ids, errors and field types, which everything else uses."""
