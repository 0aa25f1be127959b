"""The lifecycle node `cefito_planner`. Start reading at `search.py`: it goes from frame to plan."""
