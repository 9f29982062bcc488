"""Recording what the shop says of an order, in whatever order its versions arrive."""
