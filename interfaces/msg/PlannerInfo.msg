# What the planner has loaded, and what it may not plan. Latched on planner_info, and sent on each change.

string bundle_id            # empty: no bundle is loaded, and only forbidden_actions is filled in
string model                # "facts" or "sequence"
string[] cameras            # empty: one camera without a name
string[] skills
bool fixed_length           # its plans are never empty, so it cannot say that a goal is reached
string[] forbidden_actions  # the planner's parameter
string[] irreversible       # the skills that are declared so or, with recipe facts, that no skill undoes
