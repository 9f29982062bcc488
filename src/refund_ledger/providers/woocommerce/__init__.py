"""WooCommerce: its orders, and refunds through its gateways."""
