"""The planner node with a search that lasts until it is cancelled."""

import time

from cefito_core import Planner
from cefito_ros.planner.node import main

plan = Planner.plan


def endless(self, *arguments, cancelled, **options):
    print("searching", flush=True)
    while not cancelled():
        time.sleep(0.01)
    return plan(self, *arguments, cancelled=cancelled, **options)


if __name__ == "__main__":
    Planner.plan = endless
    main()
