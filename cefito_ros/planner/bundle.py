"""Loading the planner's bundle, and taking its successor while the node runs."""

from __future__ import annotations

from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from cefito_core import Planner
from cefito_core.bundle.folder import MANIFEST
from cefito_core.errors import BundleError, SettingsError
from cefito_ros.planner.settings import PlannerSettings


class BundleSource:
    """fault: why the bundle that the parameter now names is not in use; empty if it is, or is loading."""

    def __init__(self) -> None:
        self.fault = ""
        self._manifest: object = None
        self._files: object = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="bundle")
        self._loading: Future[Planner] | None = None

    def load(self, settings: PlannerSettings) -> Planner:
        self._manifest, self._files = _version(settings.bundle, MANIFEST), _version(settings.bundle, "*")
        self._loading, self.fault = None, ""
        return _load(settings)

    def successor(self, current: Planner, settings: PlannerSettings) -> Planner | None:
        """Call it now and then: it loads a changed bundle in the background, and returns it once."""
        manifest, files = _version(settings.bundle, MANIFEST), _version(settings.bundle, "*")
        # While a bundle is being copied, its manifest may arrive before the files that it names.
        if manifest != self._manifest or (self.fault and files != self._files):
            self._manifest, self._files = manifest, files
            self._loading, self.fault = self._thread.submit(_load, settings), ""
        if self._loading is None or not self._loading.done():
            return None
        loading, self._loading = self._loading, None
        if error := loading.exception():
            self.fault = f"Still planning with bundle {current.bundle_id}. {error}"
        elif loading.result().cameras != current.cameras:
            self.fault = (
                f"Still planning with bundle {current.bundle_id}: {settings.bundle} has other cameras. "
                "Clean the node up and configure it again."
            )
        else:
            return loading.result()
        return None

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)


def _version(bundle: str, pattern: str) -> object:
    """Changes when the folder is another one, or such a file in it has been written anew."""
    try:
        found = [path.stat() for path in Path(bundle).expanduser().glob(pattern)]
    except OSError:
        return bundle
    return bundle, {(status.st_ino, status.st_mtime_ns, status.st_size) for status in found}


def _load(settings: PlannerSettings) -> Planner:
    if not settings.bundle:
        raise SettingsError("The parameter 'bundle' is not set. Set it to a folder from `cefito train`.")
    planner = Planner.load(
        settings.bundle,
        settings.device,
        threads=settings.threads or None,
        fp16=settings.fp16,
        tensorrt=settings.tensorrt,
    )
    if planner.manifest.kind != "pictures":
        raise BundleError(
            f"{settings.bundle} was trained on features. A camera needs one trained on pictures."
        )
    _ = planner.irreversible  # found here, so that the node's own thread need not
    return planner
