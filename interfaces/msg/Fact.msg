# Whether the result of one skill shows.

string skill
float32 probability
string camera  # where a result that holds was seen; empty for a camera without a name
float32 x      # from the left edge, as a share of the picture's width; -1 if the result does not hold
float32 y      # from the top edge, as a share of its height; -1 likewise
