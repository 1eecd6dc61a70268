"""What can go wrong. A message names what failed, where, and what to do."""

from typing import Any


class SkewlessError(Exception):
    """The base of every error that Skewless raises."""


class DefinitionError(SkewlessError):
    """The project's definitions, or one of its transforms, is wrong."""


class InputError(SkewlessError, ValueError):
    """Some rows, or a booster, don't fit the definitions."""


class NotFoundError(SkewlessError, LookupError):
    """No model or table has this name, or the model has not been fitted."""


class ComputeError(SkewlessError):
    """A transform or a gate failed, or a row's time is out of the online store's range."""


class StoreError(SkewlessError):
    """The online store can't answer: it is down, or a table has not been published."""


class NotYetOnlineError(StoreError):
    """A push is in the history, and will be online once the store is back. Don't send it again."""


class InDoubtError(StoreError):
    """A push may or may not have been kept. With an idempotency key, it is safe to send again."""


class BundleError(SkewlessError):
    """A bundle or a booster is damaged, or from a newer release."""


class FileError(SkewlessError, OSError):
    """The operating system refused to read or write a file.

    `filename`, `errno` and `strerror` are set where they are known.
    """

    def __str__(self) -> str:
        # With a `filename`, OSError would show that in place of the message.
        return Exception.__str__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        known = {name: getattr(self, name) for name in ("errno", "strerror", "filename")}
        return type(self), self.args, vars(self) | known


class SkewlessWarning(UserWarning):
    """Something that the command would print as a warning, such as skipped rows."""
