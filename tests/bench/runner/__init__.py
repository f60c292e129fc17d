"""Runs Mayfly and its peers side by side. `rows` lists what is measured."""
