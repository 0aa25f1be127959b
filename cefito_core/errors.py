"""Errors that a user can act on. Each message names the cause and the fix."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class CefitoError(Exception):
    """Base of every error that CEFITO raises on purpose."""


class DataError(CefitoError):
    """A dataset, recording, picture or feature file cannot be used."""


class SettingsError(CefitoError):
    """A recipe or a setting is unknown, out of range or cannot be loaded."""


class BundleError(CefitoError):
    """A bundle is missing, damaged or written by a newer release."""


class DeviceError(CefitoError):
    """The requested device does not work."""


class RequestError(CefitoError):
    """A planning request cannot be served by this bundle."""


class UnknownTaskError(RequestError):
    """The request names a task that the bundle does not have."""


class UnknownActionError(RequestError):
    """The request forbids an action that the bundle does not have."""


class SearchTooLargeError(RequestError):
    """An exhaustive search would score more sequences than the limit allows."""


class SearchCancelledError(CefitoError):
    """The caller's `cancelled` callback stopped the search."""


class DeadlineError(CefitoError):
    """The deadline passed before any complete plan had been scored."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import in the block into advice on which extra to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise CefitoError(
            f"This needs the Python package {error.name!r}. "
            f"In the CEFITO checkout, run: pip install '.[{extra}]'"
        ) from error
