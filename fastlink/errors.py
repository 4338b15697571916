"""What fastlink raises when the input or the call is wrong. Each message names the cause and the cure."""


class FastlinkError(Exception):
    """Base of every error that the caller can put right. The command exits with status 2."""


class InputError(FastlinkError):
    """A file or a table cannot be read, or cannot be linked as it stands."""


class OptionError(FastlinkError):
    """An option is unknown, malformed, or at odds with another."""


class OutputError(FastlinkError):
    """The results cannot be written where they were asked for."""


class ClusterError(FastlinkError):
    """The Dask cluster cannot be reached, or is not fit for the job."""
