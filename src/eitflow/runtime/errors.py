"""The exception hierarchy.

A message names the cause and the remedy. It writes Python parameters in backticks, which the
command line and the viewer translate to their own flags and menus.
"""


class EitflowError(Exception):
    """Base class of every exception that eitflow raises deliberately."""


class InputError(EitflowError, ValueError):
    """A frame, rig, option or file is invalid."""


class OutputError(EitflowError):
    """An output file is missing or incomplete. The message says where its frames are."""


class NotFoundError(EitflowError, LookupError):
    """No model or stream has the requested name."""


class BundleError(EitflowError):
    """A bundle is corrupt, or was written by a newer release."""


class EngineError(EitflowError):
    """The requested engine cannot run on this machine."""


class ServiceError(EitflowError):
    """The service rejected a request, or failed, for a reason other than invalid input."""


class ConflictError(ServiceError):
    """A stream has another producer, or is not at the position that the caller expects."""


class UnavailableError(ServiceError):
    """The service is unreachable or overloaded. A retry may succeed."""
