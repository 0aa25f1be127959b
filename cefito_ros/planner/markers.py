"""The topic `markers`: objects, places and the next step, on a plane in front of each camera."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from geometry_msgs.msg import Point, Pose, Vector3
from rclpy.node import Node
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from cefito_core.planning.facts.looking import Mark, Place
from cefito_ros.runtime.cameras import Cameras, View

_DEPTH_M = 1.0
_SIZE_M = 0.03
# Each kind's namespace, shape, colour, and how many sizes below its point its name stands.
_Style = tuple[str, int, tuple[float, float, float], float]
_PLACE: _Style = "places", Marker.CUBE, (0.3, 0.6, 1.0), 1.2
_OBJECT: _Style = "objects", Marker.SPHERE, (0.2, 0.9, 0.3), -1.2
_STEP: _Style = "next step", Marker.CYLINDER, (1.0, 0.6, 0.0), -2.4


class Markers:
    """next_step: the first skill of the newest plan; empty if there is none."""

    def __init__(self, node: Node) -> None:
        self.next_step = ""
        self._node = node
        self._publisher = node.create_publisher(MarkerArray, "markers", 1)
        self._lenses: dict[str, CameraInfo] = {}
        self._subscriptions: list[object] = []

    @property
    def watched(self) -> bool:
        return bool(self._publisher.get_subscription_count())

    def use_cameras(self, cameras: Cameras) -> None:
        """Listen for the `camera_info` beside each camera's topic."""
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        self._lenses.clear()
        self._subscriptions = [
            self._node.create_subscription(
                CameraInfo,
                camera.topic.removesuffix("/compressed").rpartition("/")[0] + "/camera_info",
                partial(self._note_lens, name),
                qos_profile_sensor_data,
            )
            for name, camera in cameras.by_name.items()
        ]

    def show(self, view: View, marks: Sequence[Mark], results: Mapping[str, Place]) -> None:
        """results: where each skill's result would show."""
        shown = [(_PLACE if m.kind == "place" else _OBJECT, m.name, (m.camera, m.x, m.y)) for m in marks]
        if self.next_step:
            top = next(iter(view.shots)), 0.5, 0.15
            shown.append((_STEP, f"Next: {self.next_step}", results.get(self.next_step, top)))
        markers = [marker for each in shown for marker in self._labelled(view, *each)]
        for number, marker in enumerate(markers, start=1):
            marker.id = number
        self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers]))

    def clear(self) -> None:
        self._publisher.publish(MarkerArray(markers=[Marker(action=Marker.DELETEALL)]))

    def _labelled(self, view: View, style: _Style, text: str, place: Place) -> Iterator[Marker]:
        (namespace, shape, (red, green, blue), below), (camera, x, y) = style, place
        shot = view.shots[camera]
        right, down = _ray(self._lenses.get(camera), len(shot.rgb) / shot.rgb.shape[1], x, y)
        for kind, shift, alpha in ((shape, 0.0, 0.6), (Marker.TEXT_VIEW_FACING, below * _SIZE_M, 1.0)):
            yield Marker(
                # Without a stamp, a viewer takes the newest transform, whatever the camera's clock.
                header=Header(frame_id=shot.message.header.frame_id or camera or "camera"),
                ns=namespace,
                type=kind,
                pose=Pose(position=Point(x=right * _DEPTH_M, y=down * _DEPTH_M + shift, z=_DEPTH_M)),
                scale=Vector3(x=_SIZE_M, y=_SIZE_M, z=_SIZE_M),
                color=ColorRGBA(r=red, g=green, b=blue, a=alpha),
                text="" if kind == shape else text,
            )

    def _note_lens(self, camera: str, lens: CameraInfo) -> None:
        self._lenses[camera] = lens


def _ray(lens: CameraInfo | None, aspect: float, x: float, y: float) -> tuple[float, float]:
    """How far right and down a point of the picture is at unit depth. aspect: height over width."""
    if lens is None or not (lens.k[0] and lens.k[4]):  # an uncalibrated camera sends zeros
        return float(x - 0.5), float((y - 0.5) * aspect)
    return float((x * lens.width - lens.k[2]) / lens.k[0]), float((y * lens.height - lens.k[5]) / lens.k[4])
