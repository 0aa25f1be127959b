# The planner's defaults. Copy this file and pass it as params_file:=PATH; docs/ros.md explains each.
# The other parameters are launch arguments: ros2 launch cefito planner.launch.py --show-args
/**/cefito_planner:
  ros__parameters:
    threads: 0
    fp16: false
    tensorrt: false
    replan_rate_hz: 5.0
    frame_timeout_s: 2.0
    min_confidence: -1.0
    task: ""
    deadline_s: 0.0
    # forbidden_actions: ["open_window"]
