"""What `cefito demo` runs, and the simulated scene as a node."""
