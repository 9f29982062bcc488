"""Tables in CSV files, as a service exports them or as a spreadsheet saves them again."""
