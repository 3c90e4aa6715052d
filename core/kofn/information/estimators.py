"""The core's estimators, as parts."""

from kofn.information.binned import BinnedInformation
from kofn.information.blend import BlendedInformation
from kofn.model.objective import Candidates, Estimator, Information


class Binned(Estimator):
    """The plug-in estimate on bins, which gives the papers' numbers."""

    name = "binned"
    scans_interactions = False

    def estimate(self, candidates: Candidates) -> Information:
        target = candidates.table.target
        codes = candidates.table.codes_of(candidates.indices)
        return BinnedInformation(codes, None if target is None else target.codes)


class Blend(Estimator):
    """The mean of a binned and two Gaussian-copula estimates, which still ranks on small cohorts."""

    name = "blend"

    def estimate(self, candidates: Candidates) -> Information:
        if candidates.table.target is None:
            return Binned().estimate(candidates)
        codes = candidates.table.codes_of(candidates.indices)
        return BlendedInformation(codes, candidates.values.T, candidates.y)
