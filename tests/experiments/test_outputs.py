import os

import pandas as pd
import pytest
from PIL import Image

from mmlib.cli.outputs import deliver, drafting
from mmlib.core.errors import DataError, ParameterError
from mmlib.drawings import files, plots
from mmlib.experiments import display, tables
from mmlib.experiments.chapter import Chapter
from mmlib.experiments.checking import differences
from mmlib.experiments.intervals import mean_estimate
from mmlib.experiments.parameters import convert

AWKWARD = ["NA", "007", "São Paulo", "=1+1", "'=x", "-", "@a", "", "$\\frac{$", "<script>alert(1)</script>"]


def test_text_survives_a_csv_and_is_no_formula(tmp_path):
    table = tables.rounded(pd.DataFrame({"=tag": AWKWARD, "score": -0.25, "n": 3, "gap": float("nan")}), 2)
    (tmp_path / "t.csv").write_text(tables.to_csv(table), encoding="utf-8")
    assert not [line for line in (tmp_path / "t.csv").read_text().splitlines() if line[0] in "=+-@"]
    pd.testing.assert_frame_equal(tables.read_like(tmp_path / "t.csv", table), table)


def test_text_stays_text_in_pages_and_plots(monkeypatch):
    shown = []
    monkeypatch.setattr(display, "display", lambda bundle, **_: shown.append(bundle["text/html"]))
    monkeypatch.setattr(display, "get_ipython", lambda: "a kernel")
    table = pd.DataFrame({"method": AWKWARD, "F1": 1.0})
    display.show_table("name", table, AWKWARD[-1])
    display.show_text(AWKWARD[-1])
    assert len(shown) == 2 and not any("<script" in page for page in shown)
    plots.use_theme()
    figure, (ax,) = plots.panels()
    plots.bars(ax, table, "F1")
    assert files.to_png(figure).startswith(b"\x89PNG")  # the broken formula would raise if it were parsed


def test_text_stays_text_in_latex():
    table = pd.DataFrame({"tag_1": ["[1", r"$5 & \input{x} <b>"], "F1 (%)": [1.0, 2.25], "gap": [float("nan"), 3.0]})
    assert tables.to_latex(table, "Two\nlines").splitlines() == [
        "% Two lines",
        r"\begin{tabular}{lrr}",
        r"\toprule",
        r"tag\_1 & F1 (\%) & gap \\",
        r"\midrule",
        r"{}[1 & 1.00 &  \\",
        r"\$5 \& \textbackslash input\{x\} \textless{}b\textgreater{} & 2.25 & 3 \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def draw(out, **parameters):
    book, table = Chapter("09_test", out=out, **parameters), pd.DataFrame({"method": ["a", "b"], "F1": [1.0, 2.0]})
    figure, (ax,) = plots.panels()
    plots.bars(ax, table, "F1")
    book.figure("bars", figure, table, "Bars")
    book.table("scores", table, "Scores")
    return {file.name: file.read_bytes() for file in book.folder.iterdir()}


def test_a_script_saves_the_same_files_every_time_and_prints_no_picture(tmp_path, capsys, monkeypatch):
    first = draw(tmp_path / "a")
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1000")
    assert draw(tmp_path / "b") == first
    assert first.keys() == {"bars.csv", "bars.png", "bars.pdf", "scores.csv", "scores.tex", "run.csv"}
    assert b"/FontFile2" in first["bars.pdf"] and b"/Type3" not in first["bars.pdf"]
    assert b"/Subtype /Image" not in first["bars.pdf"]
    assert capsys.readouterr().out.split()[:5] == ["Bars", "Scores", "method", "F1", "a"]


def test_a_title_with_dollars_is_no_formula(tmp_path):
    book = Chapter("09_test", out=tmp_path)
    book.diagram("title", plots.panels()[0], 'A search for "$5_a_b$", ' * 5)
    assert Image.open(book.folder / "title.png").width < 500


def test_a_changed_file_is_kept_and_an_unchanged_one_is_replaced(tmp_path, capsys):
    book = Chapter("09_test", out=tmp_path)
    for edit in (None, None, b"mine", b"mine again"):
        if edit:
            (tmp_path / "suggestions.csv").write_bytes(edit)
        book.save("suggestions.csv", fresh := os.urandom(8))
        assert (tmp_path / "suggestions.csv").read_bytes() == fresh
    assert sorted(file.read_bytes() for file in tmp_path.glob("kept/*/*")) == [b"mine", b"mine again"]
    assert capsys.readouterr().err.count("is kept as") == 2


def test_a_rerun_removes_its_own_outdated_figures_and_no_others(tmp_path):
    def run(*names):
        with drafting(tmp_path) as draft:
            for name in names:
                Chapter("09_test", out=draft).numbers(name, pd.DataFrame({"F1": [1.0]}))
            deliver(draft, tmp_path)

    run("stays", "outdated", "edited")
    folder = tmp_path / "figures/09_test"
    for name in ("edited.csv", "notes.txt"):
        (folder / name).write_text("mine")
    run("stays")
    assert {file.name for file in folder.iterdir()} == {"run.csv", "stays.csv", "edited.csv", "notes.txt"}
    assert not (tmp_path / "kept").exists()


def test_runs_can_be_gathered_by_their_records(tmp_path):
    for seed in (0, 5):
        draw(tmp_path / str(seed), seed=seed, seeds=2)
    runs = pd.concat(pd.read_csv(file) for file in sorted(tmp_path.glob("*/figures/09_test/run.csv")))
    assert list(runs["seed"]) == [0, 5] and set(runs["pandas"]) == {pd.__version__}
    assert list(Chapter("09_test", out=tmp_path, seed=5, seeds=2).seeds) == [5, 6]


def test_the_table_of_tolerances_governs_tables_and_claims(tmp_path, monkeypatch):
    def run(shift):
        book = Chapter("09_test", out=tmp_path)
        book.claim("A helps", mean_estimate([1 + shift] * 3), source="This book", data="Toy")
        book.ledger()
        return book.numbers("scores", pd.DataFrame({"F1": [30 + 2 * shift]}))["F1"][0]

    run(0.0)
    monkeypatch.setenv("MMLIB_EXPECTED", str(tmp_path / "figures"))
    with pytest.raises(AssertionError, match=r"A helps \(\) differs"):
        run(0.1)
    text = '[09_test.claims]\n"Toy: A*" = 0.5\n"*" = 0\n[09_test.tables]\nscores = 0.3\n'
    (tmp_path / "figures/tolerances.toml").write_text(text)
    assert run(0.1) == 30
    with pytest.raises(AssertionError, match="scores differs"):
        run(0.2)


def test_tolerances():
    stored = pd.DataFrame({"words": ["a b c d"], "f1": [30.0], "n": [100]})
    assert not differences(stored.assign(f1=30.2), stored, 0.2)
    assert differences(stored.assign(f1=30.3), stored, 0.2)
    assert differences(stored.assign(f1=float("nan")), stored, 0.2)
    assert not differences(stored.assign(n=102, words="a b c e"), stored, {"*": 2, "words": 0.25})
    assert differences(stored.assign(words="a b e f"), stored, {"words": 0.25})
    assert differences(stored.assign(words="a b c e"), stored, {"*": 2})
    assert differences(stored.iloc[:0], stored, 1)


def test_papermills_strings_are_converted():
    assert convert({"photos": "false", "seeds": "2", "out": 2027}) == {"photos": False, "seeds": 2, "out": "2027"}


@pytest.mark.parametrize("given", [{"photos": "maybe"}, {"seeds": 0}, {"seeds": 1.5}, {"seeds": True}, {"jobs": "x"}])
def test_ill_typed_parameters_are_refused(given):
    with pytest.raises(ParameterError, match=f"{next(iter(given))} must be"):
        convert(given)


def test_unknown_data_is_refused():
    with pytest.raises(DataError, match="neither a data set"):
        convert({"data": "benchmark"})
