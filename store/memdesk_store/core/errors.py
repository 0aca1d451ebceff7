"""The ways an operation fails. Each message says what happened and what to try."""


class MemdeskError(Exception):
    """Base of every error that Memdesk raises on purpose."""


class InputError(MemdeskError):
    """An argument or a file is not usable as given."""


class NotFoundError(MemdeskError):
    """Nothing has this id or name."""


class ConflictError(MemdeskError):
    """The record is no longer as the caller last saw it."""


class RefusedError(MemdeskError):
    """A rule forbids this, such as an agent approving its own proposal."""


class StorageError(MemdeskError):
    """The data or the keys cannot be read or written."""


class VerificationError(MemdeskError):
    """The log, a row, a checkpoint or a receipt is not what was signed."""
