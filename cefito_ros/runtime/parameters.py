"""A node's ROS parameters, declared and checked from one pydantic model."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from cefito_core.errors import SettingsError


class NodeSettings(BaseModel):
    """Give each field a default and a description, and each number `ge` and `le`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


SettingsT = TypeVar("SettingsT", bound=NodeSettings)


class Parameters(Generic[SettingsT]):
    """`current` always holds valid settings: a bad update is refused, a bad start is a SettingsError."""

    def __init__(
        self, node: Node, model: type[SettingsT], on_change: Callable[[], None] | None = None
    ) -> None:
        self._on_change = on_change
        self.current = model()
        schema = model.model_json_schema()["properties"]
        # Checked before declaring, so that a bad start gets the same message as a bad update.
        given = [p for name, p in node._parameter_overrides.items() if name in schema and p.value is not None]
        self.current = self._updated(given)
        for name, value in self.current:
            node.declare_parameter(name, value, _describe(schema[name]), ignore_override=True)
        node.add_on_set_parameters_callback(self._check)
        node.add_post_set_parameters_callback(self._apply)

    def _updated(self, parameters: list[Parameter]) -> SettingsT:
        values = dict(self.current) | {parameter.name: parameter.value for parameter in parameters}
        try:
            return self.current.model_validate(values)
        except ValidationError as error:
            fault = error.errors()[0]
            raise SettingsError(
                f"Parameter {fault['loc'][0]!r} cannot be {fault['input']!r}. {fault['msg']}."
            ) from error

    def _check(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            self._updated(parameters)
        except SettingsError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, parameters: list[Parameter]) -> None:
        self.current = self._updated(parameters)
        if self._on_change:
            self._on_change()


def _describe(field: dict[str, Any]) -> ParameterDescriptor:
    # Dynamic typing lets `5` stand for 5.0; the model does the checking.
    descriptor = ParameterDescriptor(description=field["description"], dynamic_typing=True)
    if "enum" in field:
        descriptor.additional_constraints = "One of: " + ", ".join(field["enum"])
    if field["type"] == "integer":
        descriptor.integer_range = [IntegerRange(from_value=field["minimum"], to_value=field["maximum"])]
    if field["type"] == "number":
        low, high = float(field["minimum"]), float(field["maximum"])
        descriptor.floating_point_range = [FloatingPointRange(from_value=low, to_value=high)]
    return descriptor
