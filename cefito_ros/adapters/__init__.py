"""Plans for other executors: `behaviours` (py_trees), `btcpp` (BehaviorTree.CPP) and `plansys2`."""
