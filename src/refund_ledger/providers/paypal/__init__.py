"""PayPal: refunds by Payments v2, read back through Orders v2, Disputes and Transaction Search."""
