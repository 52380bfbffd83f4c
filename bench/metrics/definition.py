"""What a metric is called, and how to read it."""

from dataclasses import dataclass

FALSE_RATES = {f"0.{'0' * zeros}1": float(f"1e-{zeros + 1}") for zeros in range(8)}
"""From 0.1 down, by their spelling in a metric's name."""


@dataclass(frozen=True)
class Metric:
    name: str
    """Its key in `Result.metrics`."""
    title: str
    lower_is_better: bool = False
    is_rate: bool = True
    """Whether it lies from 0 to 1. A rate is shown in percent, gets a spread over folds, and can rank."""
    false_rate: float | None = None
    """The rate of false accepts, false positives or false alarms at which it is read."""
    needs_threshold: bool = False
    """Whether it is read at the threshold that each fold's training pairs set."""
    is_speed: bool = False
    """Whether it is timed, and so differs between runs with the same scores."""


def at_false_rates(measure: str, false_measure: str, *, lower_is_better: bool = False) -> list[Metric]:
    """One for each of `FALSE_RATES`: TAR and FAR give `tar_at_far_0.1`, `tar_at_far_0.01` and so on."""
    return [
        Metric(
            f"{measure}_at_{false_measure}_{spelling}".lower(),
            f"{measure} at {false_rate_title(false_measure, rate)}",
            lower_is_better,
            false_rate=rate,
        )
        for spelling, rate in FALSE_RATES.items()
    ]


def false_rate_title(false_measure: str, rate: float) -> str:
    """Such as `FAR 0.1%`."""
    percent = f"{100 * rate:.8f}".rstrip("0").rstrip(".")
    return f"{false_measure} {percent}%"
