# One camera's picture. A list of these holds one for each camera of the bundle, in any order.

string camera  # as in the dataset's column before:CAMERA; may be empty where there is only one
sensor_msgs/Image image
