def normalize(form: str, text: str, /) -> str: ...
def _category_of(code: int) -> str: ...
def _combining_class(code: int) -> int: ...


def category(char: str, /):
    return _category_of(ord(char))


def combining(char: str, /):
    return _combining_class(ord(char))
