# The planner's defaults. Copy this file and pass it as params_file:=PATH; docs/ros.md explains each.
# Any parameter may stand here. A launch argument overrides it only if you give that argument.
/**/cefito_planner:
  ros__parameters:
    threads: 0
    fp16: false
    tensorrt: false
    replan_rate_hz: 5.0
    frame_timeout_s: 2.0
    max_camera_delay_s: 10.0
    max_camera_skew_s: 0.5
    min_confidence: -1.0
    task: ""
    deadline_s: 0.0
    # cameras: ["left=/left/image_raw", "right=/right/image_raw"]
    # forbidden_actions: ["open_window"]
