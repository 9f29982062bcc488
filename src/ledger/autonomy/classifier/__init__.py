"""The escalation classifier: how it is trained, proved on later cases, activated and watched."""
