"""Any other method, paid through an endpoint that the shop writes."""
