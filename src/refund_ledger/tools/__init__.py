"""The agent's tools. MCP, HTTP and the evals all call this one implementation."""
