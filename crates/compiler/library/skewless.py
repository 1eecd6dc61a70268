def transform(function, /):
    return function


def transform(*, name=None):
    return transform
