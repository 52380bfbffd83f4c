"""The parts that the PEP family of methods is built from."""
