"""The one server that you write. Copy this file and put your robot's motions into `run`.

Run: python3 examples/skill_server.py
As it stands it only waits, so you can try the executor while you move things by hand.
"""

import time
from collections.abc import Callable

from cefito_ros.skills import SkillServer


class MyRobot(SkillServer):
    def __init__(self) -> None:
        super().__init__()
        self.declare_parameter("duration_s", 5.0)

    def run(self, name: str, should_stop: Callable[[], bool]) -> None:
        self.get_logger().info(f"Please {name}.")
        for tenth in range(1, 11):
            if should_stop():
                return
            time.sleep(self.get_parameter("duration_s").value / 10)
            self.progress = tenth / 10

    def halt(self) -> None:
        self.get_logger().info("Stopped.")


if __name__ == "__main__":
    MyRobot.main()
