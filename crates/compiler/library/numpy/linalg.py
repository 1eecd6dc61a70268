import numpy


def norm(x: _ArrayLike, ord: float | None = None):
    sizes = numpy.absolute(numpy._floats(x))
    if ord is None or ord == 2:
        return numpy.sqrt(sizes @ sizes)
    if ord == 1:
        return sizes.sum()
    if ord == _INFINITY:
        return sizes.max()
    raise Unsupported("`norm` takes an `ord` of 1, 2 or inf")
