"""The review console: server-rendered pages, with no build step and nothing from another host."""
