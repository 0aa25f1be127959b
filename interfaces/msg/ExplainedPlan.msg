# The message of the topic plan, with its reasons. Latched on plan/explained.

Plan plan
string cause           # of a refusal: covered, camera, unseen, unreachable, contradiction, seldom, unusable or doubt
string[] differences   # what differs between the frame and the goal
string[] explanation   # what each of plan.actions is for
string[] irreversible  # those of plan.actions that are declared so, or that no skill undoes
float32 cost
