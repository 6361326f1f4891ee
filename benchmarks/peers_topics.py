"""corrLDA against scikit-learn's NMF and tomotopy's Gibbs sampler, to one held-out perplexity, on Corel 5K.

All see nine tenths of the training images' tokens and are judged on the other tenth. The goals are the perplexities
that NMF has after 50 iterations, and after its default 200. The others are timed for the fewest steps that reach them.
Ours also fits the tags. Its momentum was chosen on LabelMe.
"""

import time
import warnings
from dataclasses import replace
from functools import cache, partial

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

import mmlib
from benchmarks.harness import Comparison, measure
from mmlib.core.perplexity import hold_out, surprise
from mmlib.core.threads import thread_count

TOPICS = (40, 80, 200)
LADDER = (10, 15, 20, 25, 30, 40, 50, 60, 80, 100, 150, 200)
MOMENTUM, SMOOTHING = 0.9, 0.02
SWEEPS_A_SAMPLE, MOST_SAMPLES = 5, 80
QUALITY = "held-out codeword perplexity"


def _data():
    data = mmlib.load("corel5k")
    seen, held = hold_out(data.train.views[data.counts])

    def judge(probabilities):
        return round(float(np.exp(np.average(surprise(probabilities, held), weights=held.sum(axis=1)))), 1)

    return seen.astype(np.float32), data.train.tags, judge


def _ours(n_topics, goal):
    seen, tags, judge = _data()

    def fit(steps):
        model = mmlib.CorrLDA(n_topics, start_iter=steps, n_iter=1, momentum=MOMENTUM).fit(seen, tags)
        return model.proportions_ @ model.topics_

    return partial(fit, next((steps for steps in LADDER if judge(fit(steps)) <= goal), LADDER[-1])), judge


def _nmf(n_topics, steps):
    seen, _, judge = _data()
    warnings.simplefilter("ignore", ConvergenceWarning)

    def fit():
        model = NMF(n_topics, solver="mu", beta_loss="kullback-leibler", max_iter=steps, tol=0, random_state=0)
        fitted = normalize(model.fit_transform(seen) @ model.components_, "l1")
        return (1 - SMOOTHING) * fitted + SMOOTHING * seen.sum(axis=0) / seen.sum()

    return fit, judge


def _tomotopy(n_topics, goal):
    """The prediction is the mean over the later half of the samples. The judge gives the time of the sweeps alone."""
    import tomotopy

    seen, _, judge = _data()
    model, codewords = tomotopy.LDAModel(k=n_topics, seed=0), np.arange(seen.shape[1]).astype(str)
    for row in seen.astype(int):
        model.add_doc(np.repeat(codewords, row).tolist())

    def chain():
        samples, seconds, reached = [], 0.0, np.inf
        while len(samples) < MOST_SAMPLES and reached > goal:
            started = time.perf_counter()
            model.train(SWEEPS_A_SAMPLE, workers=thread_count())
            seconds += time.perf_counter() - started
            topics = np.full((n_topics, len(codewords)), 1e-9, np.float32)
            topics[:, np.array(model.used_vocabs, int)] = [model.get_topic_word_dist(k) for k in range(n_topics)]
            samples.append(np.array([document.get_topic_dist() for document in model.docs]) @ topics)
            reached = judge(sum(later := samples[len(samples) // 2 :]) / len(later))
        return {"seconds": seconds, "quality": reached}

    return cache(chain), dict  # a chain can be run only once


def comparisons() -> list[Comparison]:
    found = []
    for n_topics in TOPICS:
        job = f"corrLDA, {n_topics} topics on Corel 5K"
        for steps in (50, 200):
            nmf = measure(_nmf, n_topics, steps)
            lda = measure(_ours, n_topics, nmf.quality)
            found.append(Comparison(job, f"scikit-learn KL-NMF, {steps} iterations", QUALITY, lda, nmf, target=4))
        sampler = measure(_tomotopy, n_topics, nmf.quality)
        sampler = replace(sampler, **sampler.quality)
        found.append(Comparison(job, "tomotopy LDA, samples averaged", QUALITY, lda, sampler, target=20))
    return found
