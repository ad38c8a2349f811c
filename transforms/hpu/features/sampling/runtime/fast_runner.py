"""The runner's sampler draws without a sort wherever it can."""

from . import fast_draws
from .runner import HasSampler


class FastDraws(HasSampler):
    fast_methods = fast_draws.METHODS
