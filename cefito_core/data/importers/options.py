"""What the user says about an import, beyond its sources."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from cefito_core.data.names import clean_name, name_key
from cefito_core.errors import DataError


@dataclass(frozen=True)
class Options:
    """The flags of `cefito import`, whose help explains them.

    cameras: each as typed, `SOURCE` or `NAME=SOURCE`, or the one word `all`.
    """

    cameras: tuple[str, ...] = ()
    step_topic: str | None = None
    task: str | None = None
    one_step: bool = False
    skill: str | None = None
    tiers: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fps: float | None = None

    def ignores(self, label: str) -> bool:
        return name_key(label) in map(name_key, self.ignore)

    def choose_cameras(
        self, available: Callable[[], Sequence[str]], short_name: Callable[[str], str]
    ) -> dict[str, str | None]:
        """Each camera's name in the dataset, to the topic or key asked for.

        A lone camera has no name unless it is given one, and None stands for the source's only camera.
        """
        typed = available() if self.cameras == ("all",) else self.cameras
        pairs = [text.rpartition("=")[::2] for text in typed]
        if len(pairs) < 2:
            return {clean_name(name): source.strip() for name, source in pairs} or {"": None}
        for naming in (short_name, lambda source: source.strip("/").replace("/", "_")):
            named: dict[str, str | None] = {
                clean_name(name or naming(source)): source.strip() for name, source in pairs
            }
            if len(set(map(name_key, filter(None, named)))) == len(pairs):
                return named
        raise DataError("Two cameras have one name. Give each its own, as in --camera left=/cam0/image.")
