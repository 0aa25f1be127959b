"""The `cefito_executor` node: plan, run one skill, look again, replan."""
