"""How the refunds are going: the figures, the queries behind them, and their words."""
