"""What finance needs: replaying streams and verifying them."""
