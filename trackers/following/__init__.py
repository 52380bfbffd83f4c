"""The parts of the appearance tracker."""
