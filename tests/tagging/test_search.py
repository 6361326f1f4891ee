"""Reading a query's keywords."""

from mmlib.tagging.search import keywords


def test_keywords_ignore_case_and_name_unknown_words(simulated):
    wanted, remark = keywords(simulated(10), "são paulo , na, noice")
    assert wanted == [2, 0] and '"noice"' in remark and "similar: noise" in remark
