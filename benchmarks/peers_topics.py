"""The topic models against tomotopy's collapsed Gibbs sampler for LDA, at 80 topics on Corel 5K.

Both sides see nine tenths of the training images' tokens and are judged by the perplexity of the other tenth.
Ours also fits the tags, and its time includes inferring each image's proportions afresh.
"""

import numpy as np

import mmlib
from benchmarks.harness import Comparison, measure
from mmlib.core.perplexity import hold_out, surprise
from mmlib.core.threads import thread_count

TOPICS, SWEEPS = 80, 400
#: The default of 10 suits annotation. Matching the sampler on codewords takes a longer start.
START_ITER = 100
QUALITY = "held-out codeword perplexity"


def _data():
    data = mmlib.load("corel5k")
    seen, held = hold_out(data.train.views[data.counts])

    def judge(probabilities):
        return round(float(np.exp(np.average(surprise(probabilities, held), weights=held.sum(axis=1)))), 1)

    return seen, data.train.tags, judge


def _ours(name):
    seen, tags, judge = _data()
    model = getattr(mmlib, name)
    model(2).fit(seen[:20], tags[:20])
    return lambda: model(TOPICS, start_iter=START_ITER).fit(seen, tags).codeword_probabilities(seen), judge


def _tomotopy():
    import tomotopy

    seen, _, judge = _data()
    model, codewords = tomotopy.LDAModel(k=TOPICS, seed=0), np.arange(seen.shape[1]).astype(str)
    for row in seen.astype(int):
        model.add_doc(np.repeat(codewords, row).tolist())

    def perplexity(_):
        topics = np.full((TOPICS, len(codewords)), 1e-9)
        topics[:, [int(word) for word in model.used_vocabs]] = [model.get_topic_word_dist(k) for k in range(TOPICS)]
        return judge(np.array([document.get_topic_dist() for document in model.docs]) @ topics)

    return lambda: model.train(SWEEPS, workers=thread_count()), perplexity


def comparisons() -> list[Comparison]:
    sampler, peer = measure(_tomotopy), f"tomotopy LDA, {SWEEPS} sweeps"
    lda, ctm, binary = (measure(_ours, name) for name in ("CorrLDA", "CorrCTM", "SCTMBin"))
    job = f"{TOPICS} topics on Corel 5K"
    return [
        Comparison(f"corrLDA, {job}", peer, QUALITY, lda, sampler, target=10),
        Comparison(f"corrCTM, {job}", peer, QUALITY, ctm, sampler, target=5),
        Comparison(f"sCTM-bin, {job}", "mmlib's corrCTM", QUALITY, binary, ctm, target=1 / 3),
    ]
