"""Work on files: planning, resuming, and running on threads or a cluster."""
