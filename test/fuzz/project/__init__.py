"""Writes projects: time loops, sweeps and looks at the grids, spread over several files."""
