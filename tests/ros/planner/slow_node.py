"""The planner node with a search that lasts until it is cancelled."""

import time

from cefito_core import Planner
from cefito_ros.planner.node import main

answer = Planner.answer


def endless(self, start, goal, request):
    print("searching", flush=True)
    while not request.cancelled():
        time.sleep(0.01)
    return answer(self, start, goal, request)


if __name__ == "__main__":
    Planner.answer = endless
    main()
