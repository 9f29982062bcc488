"""The rules, as pure functions. Each package is one concept. The loose modules are public import paths."""
