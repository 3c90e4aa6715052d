"""Loading large exports, against pandas or the format's own library on the same files. See docs/reading.md.

Usage: python benchmarks/exports.py [--folder DIR] [FORMAT ...]

Reading ends in a matrix of samples and features. Loading also joins labels, settles the preprocessing and
makes the DataFrame. The peer only parses. Each figure is the least CPU time of two runs, after the imports.
"""

import argparse
import gzip
import json
import tempfile
import time
import warnings
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from scipy import io, sparse

import kofn
from kofn.io.options import ReadOptions
from kofn.io.sources import read_study

rng = np.random.default_rng(0)


def named(prefix, count):
    return np.array([f"{prefix}{number}" for number in range(count)], object)


def amounts(*shape):
    return (rng.lognormal(10, 2, shape[0])[:, None] * rng.lognormal(0, 0.5, shape)).round(1)


def write(path, frame, above="", below="", separator="\t", header=True):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        file.write((above + (separator.join(frame.columns) + "\n") * header).encode())
        options = pyarrow.csv.WriteOptions(include_header=False, delimiter=separator, quoting_style="none")
        pyarrow.csv.write_csv(pa.Table.from_pandas(frame, preserve_index=False), file, options)
        file.write(below.encode())


def wide(about, values, headers):
    return pd.concat([pd.DataFrame(about), pd.DataFrame(values, columns=headers)], axis=1)


def long(n_samples, n_features, repeats=1):
    samples = np.repeat(named("s", n_samples), n_features * repeats)
    return samples, np.tile(named("P", n_features), n_samples * repeats), len(samples)


def diann(path):
    about = dict.fromkeys(["Protein.Group", "Protein.Names", "Genes"], named("P", 10_000))
    write(path, wide(about, amounts(10_000, 500), named("raw/s", 500) + ".mzML"))


def diann_report(path):
    runs, proteins, size = long(40, 5000, 3)
    about = {"File.Name": runs + ".raw", "Run": runs, "Protein.Group": proteins, "Genes": proteins}
    write(path, wide(about, amounts(size, 12), ["PG.MaxLFQ", *named("Q", 11)]))


def olink(path):
    samples, assays, size = long(400, 1500)
    about = {"SampleID": samples, "OlinkID": "OID" + assays, "UniProt": assays, "Assay": assays}
    about |= {"Panel": "Oncology", "PlateID": "plate1", "QC_Warning": "PASS", "Normalization": "Intensity"}
    write(path, wide(about, rng.normal(size=(size, 3)).round(4), ["MissingFreq", "LOD", "NPX"]))


def qpcr(path):
    samples, targets, size = long(400, 48, 2)
    about = {"Well": named("", size), "Omit": "false", "Sample Name": samples, "Target Name": targets}
    about |= {"Task": "UNKNOWN", "Reporter": "FAM", "Quencher": "NFQ-MGB"}
    write(path, wide(about, rng.normal(27, 2, (size, 12)).round(3), ["CT", "Ct Mean", *named("Q", 10)]))


def adat(path):
    above = "^HEADER\n^TABLE_BEGIN\n\t\tSeqId\t" + "\t".join(named("1-", 7000)) + "\n"
    about = {"SampleId": named("s", 800), "SampleType": "Sample", "gap": ""}
    frame = wide(about, amounts(7000, 800).T, named("v", 7000))
    write(path, frame, above + "SampleId\tSampleType" + "\t" * 7001 + "\n", header=False)


def metaphlan(path):
    clades = "k__Bacteria|p__Firmicutes|g__Blautia|" + named("s__x", 5000)
    shares = (rng.dirichlet(np.ones(5000), 1000).T * 100).round(5) * (rng.random((5000, 1000)) < 0.2)
    write(path, wide({"clade_name": clades}, shares, named("s", 1000)))


def vcf(path):
    fields = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    about = ["1", np.arange(20_000), named("rs", 20_000), "A", "G", ".", "PASS", ".", "GT:DP:GQ"]
    calls = np.array([f"{call}:{depth}:99" for call in ("0/0", "0/1", "1/1") for depth in range(60)], object)
    frame = wide(dict(zip(fields, about, strict=True)), rng.choice(calls, (20_000, 200)), named("s", 200))
    write(path, frame, "##fileformat=VCFv4.2\n")


def salmon(path):
    names, means = named("ENST0000", 100_000) + ".1", rng.lognormal(3, 2, 100_000)
    for sample in named("s", 20):
        values = np.c_[amounts(100_000, 3), rng.poisson(means)]
        frame = wide({"Name": names}, values, ["Length", "EffectiveLength", "TPM", "NumReads"])
        write(path / f"{sample}.quant.sf", frame)


def kraken(path):
    for sample in named("s", 100):
        reads, names = rng.poisson(rng.lognormal(3, 2, 10_000)), rng.permutation(named("    t ", 12_000))
        columns = {"%": 0.01, "reads": reads, "own": reads, "rank": "S", "id": 7, "name": names[:10_000]}
        write(path / f"{sample}.report", pd.DataFrame(columns), "1.00\t5\t5\tR\t1\troot\n", header=False)


def rcc(path):
    means = rng.lognormal(5, 2, 800)
    for sample in named("s", 120):
        columns = {"CodeClass": "Endogenous", "Name": named("g", 800), "Count": rng.poisson(means)}
        write(
            path / f"{sample}.RCC",
            pd.DataFrame(columns),
            "<Header>\n<Code_Summary>\n",
            "</Code_Summary>\n",
            ",",
        )


def counts(n_samples, n_features, density):
    matrix = sparse.random_array((n_samples, n_features), density=density, format="csr", rng=rng)
    matrix.data = np.ceil(matrix.data * 30)
    return matrix.astype(np.int32)


def biom(path):
    cells = counts(1000, 10_000, 0.05).tocoo()
    ids = {"rows": named("o", 10_000), "columns": named("s", 1000)}
    content = {side: [{"id": name} for name in names] for side, names in ids.items()}
    data = np.c_[cells.col, cells.row, cells.data].tolist()
    path.write_text(json.dumps(content | {"matrix_type": "sparse", "data": data}))


def tenx_h5(path):
    matrix = counts(10_000, 20_000, 0.05)
    with h5py.File(path, "w") as file:
        for part in ("data", "indices", "indptr"):
            file.create_dataset(f"matrix/{part}", data=getattr(matrix, part), compression="gzip")
        file["matrix/barcodes"] = named("s", 10_000).astype("S")
        file["matrix/features/id"] = named("g", 20_000).astype("S")


def tenx_mtx(path):
    path.mkdir()
    with gzip.open(path / "matrix.mtx.gz", "wb", 1) as file:
        io.mmwrite(file, counts(10_000, 20_000, 0.05).T)
    (path / "barcodes.tsv").write_text("\n".join(named("s", 10_000)))
    (path / "features.tsv").write_text("\n".join(named("g", 20_000)))


def rds(path):
    import rdata

    rdata.write_rds(path, pd.DataFrame(amounts(20_000, 200), named("g", 20_000), named("s", 200).tolist()))


def by_pandas(**options):
    def read(path):
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        return pd.concat([pd.read_csv(file, **{"sep": "\t"} | options) for file in files])

    return read


def by_h5py(path):
    with h5py.File(path) as file:
        return sparse.csr_array(tuple(file[f"matrix/{part}"][:] for part in ("data", "indices", "indptr")))


def by_rdata(path):
    import rdata

    return rdata.read_rds(path)


FORMATS = {
    "diann.tsv": (diann, by_pandas()),
    "diann-report.tsv": (diann_report, by_pandas()),
    "olink.tsv": (olink, by_pandas()),
    "qpcr.txt": (qpcr, by_pandas()),
    "somascan.adat": (adat, by_pandas(skiprows=3)),
    "metaphlan.txt": (metaphlan, by_pandas()),
    "variants.vcf": (vcf, by_pandas(skiprows=1)),
    "salmon": (salmon, by_pandas()),
    "kraken": (kraken, by_pandas(header=None)),
    "rcc": (rcc, by_pandas(sep=",", skiprows=2)),
    "table.biom": (biom, lambda path: json.loads(path.read_text())),
    "10x.h5": (tenx_h5, by_h5py),
    "10x": (tenx_mtx, lambda path: io.mmread(path / "matrix.mtx.gz").tocsr()),
    "frame.rds": (rds, by_rdata),
}
LABELS = pd.Series(["ill", "well"] * 5000, named("s", 10_000), name="label")


def seconds(read, path):
    times = []
    for _ in range(2):
        started = time.process_time()
        read(path)
        times.append(time.process_time() - started)
    return min(times)


def load(path):
    return kofn.load_dataset(path, labels=LABELS, target="label", min_coverage=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=list(FORMATS), help=", ".join(FORMATS))
    parser.add_argument("--folder", type=Path, help="Keep the files here, and use them again.")
    given = parser.parse_args()
    warnings.simplefilter("ignore", pd.errors.DtypeWarning)
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.formats:
            (make, peer), path = FORMATS[name], (given.folder or Path(scratch)) / name
            if not path.exists():
                make(path)
            theirs = seconds(peer, path)
            reading = seconds(lambda path: read_study(path, ReadOptions()), path) / theirs
            loading = seconds(load, path) / theirs
            print(
                f"{name}: peer {theirs:.2f} s; reading {reading:.1f} times that, loading {loading:.1f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
