"""95% intervals that hold for small counts too."""

from dataclasses import dataclass

from scipy.special import betaincinv, gammaincinv

_TAIL = 0.025


def share_interval(count: int, total: int) -> tuple[float, float]:
    """Clopper and Pearson's."""
    low = betaincinv(count, total - count + 1, _TAIL) if count else 0
    high = betaincinv(count + 1, total - count, 1 - _TAIL) if count < total else 1
    return float(low), float(high)


@dataclass(frozen=True)
class WeightedCount:
    """A sum of weights over rare events, with its variance."""

    mean: float = 0
    variance: float = 0

    def __add__(self, other: "WeightedCount") -> "WeightedCount":
        return WeightedCount(self.mean + other.mean, self.variance + other.variance)

    def quantile(self, share: float) -> float:
        """Of the gamma distribution that has this mean and variance."""
        if not self.mean:
            return 0
        scale = self.variance / self.mean
        return float(scale * gammaincinv(self.mean / scale, share))


def gamma_interval(observed: WeightedCount, heaviest: WeightedCount) -> tuple[float, float]:
    """Fay and Feuer's. Its upper end allows for one more event, of the heaviest possible weight."""
    return observed.quantile(_TAIL), (observed + heaviest).quantile(1 - _TAIL)
