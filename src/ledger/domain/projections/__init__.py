"""What is derived from events: bookings, notifications and each decision's outcome."""
