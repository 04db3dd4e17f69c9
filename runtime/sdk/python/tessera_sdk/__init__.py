"""What `cslc` and the `cerebras` modules share."""
