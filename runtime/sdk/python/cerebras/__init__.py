"""Tessera's simulator under the names of the Cerebras SDK."""
