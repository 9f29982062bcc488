"""What people touch: the client, the command line, the web app and the embedded stack."""
