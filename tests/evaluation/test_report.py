import base64
import csv
import shlex
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import kofn
from kofn.report.html import repeat_command

HOSTILE = ["<script>alert(1)</script>", "=1+1", '$a_b^$"><b>']


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.pictures, self.texts = set(), [], {}, []
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.links += [attributes[name] for name in ("src", "href") if name in attributes]
        if tag == "img":
            drawing = ElementTree.fromstring(base64.b64decode(attributes["src"].partition(",")[2]))
            self.pictures[attributes["alt"]] = [text.strip() for text in drawing.itertext()]

    def handle_data(self, data):
        self.texts.append(data.strip())


def test_the_page_is_whole_keeps_names_as_text_and_repeats_the_run(cli, cohort, saved, tmp_path, monkeypatch):
    X, y = cohort(classes=["=cmd()", "<i>well"], width=6)
    X = X.rename(columns=dict(zip(["g0", "g1", "g2"], HOSTILE, strict=True))).rename("@{}".format)
    table, page, rows = saved("my table.csv", X, y.set_axis(X.index)), tmp_path / "r.html", tmp_path / "r.csv"
    arguments = ["evaluate", table, "--target", "label", "-k", 5, "--folds", 2, "--sweep", 2, "--json"]
    arguments += ["--exclude", "g5", "--baselines", "random,jmi", "--report", page, "--predictions", rows]
    monkeypatch.setattr(sys, "argv", ["kofn", *map(str, arguments)])
    result = cli(*arguments).json

    found = Page(page)
    assert not found.tags & {"script", "i", "link", "iframe"}
    assert all(link.startswith("data:") for link in found.links)
    assert set(found.pictures) == {
        *(
            "Score against k",
            "Scores beside the baselines",
            "Confusion matrix",
            "Calibration",
            "Correlations",
        ),
        *("How often each feature is chosen", "The panel's features in each sample", "ROC curve"),
        "Decision curve",
    }
    assert set(HOSTILE) <= set(found.texts) & set(found.pictures["How often each feature is chosen"])
    assert f"{result['balanced_accuracy']:.3f}" in found.texts
    assert shlex.split(next(text for text in found.texts if text.startswith("kofn evaluate"))) == sys.argv

    header, *body = csv.reader(rows.read_text().splitlines())
    assert not [cell for row in (header, *body) for cell in row if cell.startswith(("=", "@", "+"))]
    written = pd.read_csv(rows)
    recalls = (written.predicted == written.truth).groupby(written.truth).mean()
    assert (len(written), recalls.mean()) == (len(X), pytest.approx(result["balanced_accuracy"]))


def test_select_reports_modalities_and_reserved_places(cli, rng, saved, tmp_path):
    ids = pd.Index([f"s{i}" for i in range(1000)], name="sample")
    bits = pd.DataFrame(rng.integers(0, 2, (1000, 8)), ids).add_prefix("m")
    y = (bits.m0 ^ bits.m1 ^ bits.m2).rename("label")
    rna = pd.DataFrame(rng.normal(size=(1000, 14)) + 0.7 * y.to_numpy()[:, None], ids).add_prefix("g")
    files = saved("dna.csv", bits, y), saved("rna.csv", rna)
    outputs = ["--report", tmp_path / "r.html", "--save", tmp_path / "p.json"]
    result = cli("select", *files, "--target", "label", *outputs, "--json").json
    texts = Page(tmp_path / "r.html").texts
    reserved = {
        each.name for each in kofn.load_panel(tmp_path / "p.json").stored.selection.features if each.reserved
    }
    assert reserved == {"dna:m0", "dna:m1", "dna:m2"}
    assert sum(text.endswith("(reserved)") for text in texts) == 3
    assert result["notes"]
    assert all(note in " ".join(texts) for note in result["notes"])
    assert [texts[texts.index(name) :][1:3] for name in ("dna", "rna")] == [["8", "3"], ["14", "7"]]
    assert "not been tested" in " ".join(texts)


def test_noise_is_not_presented_as_a_finding(rng, tmp_path):
    result = kofn.evaluate(rng.normal(size=(40, 5)), np.arange(40) % 2, k=1, sweep=[], baselines="none")
    kofn.write_report(result, tmp_path / "r.html")
    assert "no better than chance" in " ".join(Page(tmp_path / "r.html").texts)


@pytest.mark.parametrize(
    "argument",
    ["token=hunter2", "--option=finish_options.api_key=hunter2", "account={'password': 'hunter2'}"],
)
def test_the_command_holds_no_credential(argument):
    assert "hunter2" not in repeat_command(["select", "-o", argument])
