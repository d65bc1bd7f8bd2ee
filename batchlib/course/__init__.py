"""Internal: building the course, laying it out for a learner, and scoring notebooks."""
