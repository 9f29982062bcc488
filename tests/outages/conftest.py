from tests.console.conftest import dead_address, serve, site

__all__ = ["dead_address", "serve", "site"]
