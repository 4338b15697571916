"""What fastlink raises when the input or the call is wrong. Each message names the cause and the cure."""

_LONGEST, _HEAD, _TAIL = 2000, 600, 300  # characters


class FastlinkError(Exception):
    """Base of every error that the caller can put right. The command exits with status 2."""

    def __init__(self, message: str = "") -> None:
        # What a message quotes may be of any length. The cause comes before it, and the cure after.
        super().__init__(
            f"{message[:_HEAD]} [...] {message[-_TAIL:]}" if len(message) > _LONGEST else message
        )


class InputError(FastlinkError):
    """A file or a table cannot be read, or cannot be linked as it stands."""


class NoFieldsError(InputError):
    """The inputs have nothing to compare. It is not public: callers see an InputError."""


class OptionError(FastlinkError):
    """An option is unknown, malformed, or at odds with another."""


class OutputError(FastlinkError):
    """The results cannot be written where they were asked for."""


class ClusterError(FastlinkError):
    """The Dask cluster cannot be reached, or is not fit for the job."""
