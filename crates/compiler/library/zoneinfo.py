def _named_zone(key: str) -> _Zone: ...


def ZoneInfo(key: str):
    return _named_zone(key)
