# The planner's goal, for the topic plan/goal: pictures or wants.

CameraImage[] images
string[] wants  # the results of these skills must hold; the rest is free
string[] about  # only what the pictures show about these words counts
