"""The parts of the approval model: what a request needs, who fills which place, and opening a stage."""
