"""Numbers that print with their units, and compute as plain ones."""


def _scaled(value: float, step: int, units: list[str]) -> str:
    while abs(value) >= 999.5 and len(units) > 1:
        value, units = value / step, units[1:]
    return f"{value:.3g} {units[0]}" if abs(value) < 999.5 else f"{value:,.0f} {units[0]}"


class Seconds(float):
    def __str__(self) -> str:
        return _scaled(self * 1e6, 1000, ["µs", "ms", "s"])


class Bytes(int):
    def __str__(self) -> str:
        return _scaled(self, 1024, ["B", "KiB", "MiB", "GiB", "TiB"])
