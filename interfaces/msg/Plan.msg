# What to do to get from a camera frame to a goal. Only PLANNED carries actions.

uint8 NO_PLAN=0           # the reason starts with "waiting", "withdrawn" or "out of time"
uint8 PLANNED=1
uint8 GOAL_REACHED=2      # the frame already shows the goal
uint8 UNFAMILIAR_SCENE=3  # the frame or the goal is unlike anything in the training data
uint8 UNCERTAIN=4         # the best plan's confidence is under the threshold

std_msgs/Header header    # when the planner wrote this, on its own clock; the camera's frame_id
uint8 status
string reason             # why there are no actions; empty for PLANNED and GOAL_REACHED
string cause              # of a refusal, for programs: such as covered, camera, unseen, unreachable or doubt
string reveal             # of a refusal: the skill that would show what is hidden; empty if there is none

string task
string[] actions          # in order, spelled as in the bundle
float32 energy            # distance from the predicted to the real goal; never negative
float32 confidence        # estimated probability, 0 to 1, that the actions reach the goal
bool optimal              # nothing that the search left out could have scored better
Candidate[] alternatives  # the runners-up, best first
string[] differences      # what differs between the frame and the goal
string[] explanation      # what each of the actions is for
string[] irreversible     # those of the actions that are declared so, or that no skill undoes
float32 cost

builtin_interfaces/Time frame_stamp  # copied from the frame's header, whichever clock that used
builtin_interfaces/Time goal_stamp   # copied from the header that first brought this goal picture
string goal_id            # the first 16 hex digits of the SHA-256 of the goal's pixels as rgb8;
                          # for anything but one picture, a digest of its pictures and words
string bundle_id
float32 latency_s         # from receiving the frame, or the request if that came later, to this plan
