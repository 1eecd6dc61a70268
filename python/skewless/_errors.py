"""What can go wrong. A message names what failed, where, and what to do."""


class SkewlessError(Exception):
    """The base of every error that Skewless raises."""


class DefinitionError(SkewlessError):
    """The project's definitions, or one of its transforms, is wrong."""


class InputError(SkewlessError, ValueError):
    """Some rows, or a booster, don't fit the definitions."""


class NotFoundError(SkewlessError, LookupError):
    """No model or table has this name, or the model has not been fitted."""


class ComputeError(SkewlessError):
    """A row has no result: a transform failed, or its time is out of the online store's range."""


class StoreError(SkewlessError):
    """The online store can't answer: it is down, or a table has not been published."""


class BundleError(SkewlessError):
    """A bundle or a booster is damaged, or from a newer release."""


class FileError(SkewlessError, OSError):
    """The operating system refused to read or write a file."""


class SkewlessWarning(UserWarning):
    """Something that the command would print as a warning, such as skipped rows."""
