"""The parts that the VDP methods are built from."""
