def add(a, b, /):
    return a + b


def sub(a, b, /):
    return a - b


def mul(a, b, /):
    return a * b


def xor(a, b, /):
    return a ^ b


def itemgetter(key, /):
    return lambda container: container[key]


def itemgetter(first, second, /):
    return lambda container: (container[first], container[second])
