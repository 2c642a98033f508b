"""The errors that users see. Each message names the cause and, where there is one, the fix."""


class UieError(Exception):
    """Base of every error that this package raises on purpose."""


class InputError(UieError, ValueError):
    """A frame, file or option that cannot be used."""


class BundleError(UieError):
    """A model bundle that is missing, damaged or of the wrong kind."""


class BackendError(UieError):
    """A backend that cannot run on this machine, or gives wrong results on it."""
