# One scored sequence of actions.

string task
string[] actions
float32 energy      # distance from the predicted to the real goal; never negative
float32 score       # what the search minimises: energy, proposal cost and length
float32 confidence  # estimated probability, 0 to 1, that the actions reach the goal
