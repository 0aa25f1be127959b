# What holds in the camera's newest frame. Only a bundle of recipe facts can tell.

std_msgs/Header header               # when the planner wrote this; the first camera's frame_id
builtin_interfaces/Time frame_stamp  # copied from the first camera's frame
string bundle_id
bool readable
string reason  # why it is not readable; facts is then empty
Fact[] facts
