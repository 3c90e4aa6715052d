"""Small exports of qPCR and NanoString."""

import numpy as np
import pandas as pd
import pytest
import xlwt

import kofn
from small_exports import NAN, holds, read, write

WELLS = [
    "Well|Omit|Sample Name|Target Name|Task|CT|Ct Mean",
    "1|false|a|GBP5|UNKNOWN|24.5|25",
    "2|false|a|GBP5|UNKNOWN|25.5|25",
    "3|true|a|GBP5|UNKNOWN|12.0|25",
    "4|false|a|KLF2|UNKNOWN|Undetermined|",
    "5|false|b|GBP5|UNKNOWN|30.25|30.25",
    "6|false|b|GBP5|UNKNOWN|Undetermined|30.25",
    "7|false|b|KLF2|UNKNOWN|21.0|21",
    "8|false|water|KLF2|NTC|37.5|37.5",
    "9|false|1:10|KLF2|STANDARD|15.5|15.5",
    "10|false|||||",
]
QPCR = {
    "sections": [
        "* Block Type = 96",
        "",
        "[Sample Setup]",
        "Well|Sample Name|Target Name",
        "1|a|GBP5",
        "",
        "[Results]",
        *WELLS,
        "",
        "[Melt Curve Raw Data]",
        "Well|Reading",
        "1|1",
    ],
    "7500": [
        "Block Type|96alum",
        "Quantification Cycle Method|Ct",
        "",
        WELLS[0].replace("CT", "Cт"),
        *WELLS[1:],
        "",
        "Analysis Type|Singleplex",
        "Endogenous Control|KLF2",
    ],
    "design and analysis": [
        "# File Name: run.eds",
        "# Comment: ",
        WELLS[0].replace(" Name", "").replace("CT", "Cq"),
        *WELLS[1:],
    ],
    "cfx": [
        "|Well|Fluor|Target|Content|Sample|Cq",
        "|A1|SYBR|GBP5|Unkn-01|a|25",
        "|A2|SYBR|KLF2|Unkn-02|a|NaN",
        "|A3|SYBR|GBP5|Unkn|b|30.25",
        "|A4|SYBR|GBP5|Unkn|b|0",
        "|A5|SYBR|KLF2|Unkn|b|21",
        "|A6|SYBR|KLF2|Pos Ctrl|c|11",
        "|A7|SYBR|KLF2|NRT|a|35",
    ],
}


@pytest.mark.parametrize("form", QPCR)
def test_qpcr_averages_replicates_without_controls_or_omitted_wells(form):
    assert holds(read(write("run.txt", *QPCR[form])), "ct", a=[25, NAN], b=[30.25, 21]) == ["GBP5", "KLF2"]


def test_qpcr_in_an_old_workbook_is_found_behind_the_set_up():
    book = xlwt.Workbook()
    for title, lines in [("Sample Setup", ["Well|Quantity", "1|2", "2|2"]), ("Results", QPCR["7500"])]:
        sheet = book.add_sheet(title)
        for row, line in enumerate(lines):
            for column, cell in enumerate(line.split("|")):
                sheet.write(row, column, float(cell) if cell.replace(".", "").isdecimal() else cell)
    book.save("run.xls")
    holds(read("run.xls"), "ct", a=[25, NAN], b=[30.25, 21])


def test_qpcr_plates_make_one_table():
    write("plates/1.txt", *WELLS)
    write("plates/2.txt", WELLS[0], "1|false|c|GBP5|UNKNOWN|28.5|", "2|false|a|DUSP3|UNKNOWN|19.5|")
    for paths in ("plates", ["plates/1.txt", "plates/2.txt"]):
        holds(read(paths), "ct", a=[25, NAN, 19.5], b=[30.25, 21, NAN], c=[28.5, NAN, NAN])


def plate(path, cts):
    """`cts` is {sample: its Ct of A, B and C}. None is no well, and "omit" an omitted one."""
    wells = [
        f"1|{ct == 'omit'}|{sample}|{target}|UNKNOWN|{25 if ct == 'omit' else ct}|"
        for sample, own in cts.items()
        for target, ct in zip("ABC", own, strict=True)
        if ct is not None
    ]
    return write(path, WELLS[0], *wells)


@pytest.fixture
def qpcr_study(rng):
    """The ill have more of each target, which is a lower Ct."""
    cts = {f"s{n}": rng.normal(30 - 4 * (n % 2), 1, 3).round(2).tolist() for n in range(40)}
    return cts, pd.Series(["well", "ill"] * 20, list(cts), name="dx")


def test_a_target_without_a_well_is_scored_as_missing_and_not_as_undetected(qpcr_study):
    cts, labels = qpcr_study
    panel = kofn.fit_panel(kofn.load_dataset(plate("old.txt", cts), labels=labels, target="dx"), k=3)
    new = {"absent": [None, 26, 26], "omitted": ["omit", 26, 26], "undetected": ["Undetermined", 26, 26]}
    plates = [
        plate("1.txt", new | {"split": ["Undetermined", None, None], "mostly absent": [26, None, None]}),
        plate("2.txt", {"split": [None, 26, 26], "other plate": [None, 26, 26]}),
    ]
    samples = kofn.data.load_samples(plates, features=panel.feature_facts)
    assert "A in absent, A in omitted" in " ".join(samples.notes)
    scored = panel.predict(samples)
    assert set(scored.remarks[["absent", "omitted", "other plate"]]) == {"1 of 3 features missing"}
    assert scored.remarks["mostly absent"] == "not scored: 2 of 3 features missing"
    assert "missing" not in scored.remarks["undetected"]
    margins = pd.Series(scored.margins[:, 0], scored.remarks.index)
    assert margins["split"] == margins["undetected"] != margins["absent"]


def test_a_target_without_a_well_is_missing_in_training_too(qpcr_study):
    cts, labels = qpcr_study
    cts["s0"][0], cts["s1"][0] = "Undetermined", None
    ages = pd.DataFrame({"age": range(40)}, labels.index)
    dataset = kofn.load_dataset({"pcr": plate("t.txt", cts), "clinic": ages}, labels=labels, target="dx")
    part = dataset.take(np.arange(30))
    logs = dataset.normaliser.fit_transform(part.X, part.y)["pcr:A"]
    assert np.isnan(logs["s1"])
    assert logs["s0"] == pytest.approx(-part.X["pcr:A"].max() - 1)


def test_a_table_with_a_feature_called_ct_is_no_qpcr_export():
    table = read(write("t.txt", "sample|target|CT|MRI", "a|ill|1.5|2.5", "b|well|3.5|4.5"))
    assert (table.format, table.X.columns.tolist()) == ("table", ["CT", "MRI"])


def test_rcc_without_its_control_probes():
    for name, count in [("a", 20), ("b", 30)]:
        probes = [f"Endogenous1,miR-1!0.02,x,{count}", "Positive,POS_A(128),x,999", "Housekeeping,ACTB,x,7"]
        summary = ["<Code_Summary>", "CodeClass,Name,Accession,Count", *probes, "</Code_Summary>"]
        write(f"run/{name}.RCC", "<Header>", "FileVersion,1.7", "</Header>", *summary, "<Messages>")
    assert holds(read("run"), "counts", a=[20, 7], b=[30, 7]) == ["miR-1", "ACTB"]
    with pytest.raises(kofn.InputError, match="a.RCC is cut short"):
        read(write("a.RCC", "<Header>", *summary[:-1]))
