"""The parts of the SDK that a host program imports."""
