from tests.console.conftest import dead_address, serve, site
from tests.slack.conftest import desk, slack

__all__ = ["dead_address", "desk", "serve", "site", "slack"]
