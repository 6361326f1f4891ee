"""The four topic models of notebook 02: a Dirichlet or logistic-normal prior, with correspondence or regression.

``docs/methods/topics.md`` lists the departures from the printed equations.
"""

from mmlib.core.checks import check_choice, check_number
from mmlib.models.topics.correspondence import Correspondence
from mmlib.models.topics.em import TopicModel
from mmlib.models.topics.mean_field import MeanFieldCorrespondence
from mmlib.models.topics.priors import Dirichlet, LogisticNormal
from mmlib.models.topics.regression import Regression

_LINKS = {"summed": Correspondence, "mean-field": MeanFieldCorrespondence}


class _CorrespondenceModel(TopicModel):
    def __init__(
        self,
        n_topics: int = 80,
        smoothing: float = 0.01,
        links: str = "summed",
        init: str = "tags",
        start_iter: int = 10,
        n_iter: int = 10,
        random_state: int | None = 0,
        momentum: float = 0.0,
    ) -> None:
        super().__init__(n_topics, init, start_iter, n_iter, random_state, momentum)
        self.smoothing = smoothing
        self.links = links

    def _word_model(self) -> Correspondence:
        check_number("smoothing", self.smoothing, 1e-6, 1e6)
        check_choice("links", self.links, _LINKS)
        return _LINKS[self.links](float(self.smoothing))


class _RegressionModel(TopicModel):
    def __init__(
        self,
        n_topics: int = 80,
        ridge: float = 0.005,
        init: str = "tags",
        start_iter: int = 10,
        n_iter: int = 10,
        random_state: int | None = 0,
        momentum: float = 0.0,
    ) -> None:
        super().__init__(n_topics, init, start_iter, n_iter, random_state, momentum)
        self.ridge = ridge

    def _word_model(self) -> Regression:
        check_number("ridge", self.ridge, 1e-6, 1e6)
        return Regression(float(self.ridge))


class CorrLDA(_CorrespondenceModel):
    """Correspondence LDA (Blei and Jordan, 2003) on codeword counts, with a learnt Dirichlet prior.

    Each word is drawn from the topic of one of the image's tokens. ``links="summed"`` sums over which token that
    is; ``"mean-field"`` approximates the choice as the thesis does. ``smoothing`` is added to each count of a word
    in a topic. See ``TopicModel`` for the rest.
    """

    _prior = Dirichlet


class CorrCTM(_CorrespondenceModel):
    """``CorrLDA`` with a logistic-normal prior, which learns which topics occur together (thesis, chapter 2)."""

    _prior = LogisticNormal


class SLDABin(_RegressionModel):
    """Supervised LDA with binary responses (Putthividhya et al., 2010), with a learnt Dirichlet prior.

    Each tag has a logistic regression on the image's topic shares, whose weights ``ridge`` shrinks. See
    ``TopicModel`` for the rest.
    """

    _prior = Dirichlet


class SCTMBin(_RegressionModel):
    """``SLDABin`` with a logistic-normal prior, which learns which topics occur together (thesis, chapter 2)."""

    _prior = LogisticNormal
