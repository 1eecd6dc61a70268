def nsmallest(n: int, items, key=None):
    return sorted(items, key=key)[: max(n, 0)]


def nlargest(n: int, items, key=None):
    return sorted(items, key=key, reverse=True)[: max(n, 0)]
