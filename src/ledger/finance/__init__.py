"""What finance needs: replay, verification, rebuilding, reconciliation, the journal and the close."""
