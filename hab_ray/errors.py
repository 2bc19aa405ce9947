"""The one family of exceptions. Each message is written for the person who ran the command."""


class HabRayError(Exception):
    """Anything that hab-ray refuses or cannot finish, with the cause in plain words."""


class SettingsError(HabRayError):
    """A setting or an option is unknown or out of range."""


class DataError(HabRayError):
    """The input is missing, unreadable, ambiguous or too short for the job."""


class ModelError(HabRayError):
    """A model archive is damaged, foreign, too new, or unfit for what was asked of it."""


class StorageError(HabRayError):
    """A path or URI cannot be read or written."""


class ClusterError(HabRayError):
    """Ray could not start, or could not finish the work."""
