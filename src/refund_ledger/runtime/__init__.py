"""What a running process needs: its connections, its background loops and its keys' enrolment."""
