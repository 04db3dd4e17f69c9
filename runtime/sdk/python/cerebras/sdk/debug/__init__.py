"""What a finished run has left in the PEs."""
