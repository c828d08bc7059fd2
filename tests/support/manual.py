"""The manual's examples, and small files of the names that they use."""

import contextlib
import re
import shlex
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from anndata import AnnData

import decon
from decon.cli import build_app
from decon_core.lineage.sulston import sulston_tree
from decon_flows.options import ServiceOptions, validated
from decon_storage.inputs.worm.genes import worm_gene
from tests.support.tissue import Tissue

_BLOCK = re.compile(
    r"^(<!-- not run: [^\n]+ -->\n+)?```(\w*)(?: file=(\S+))?\n(.*?)^```", re.M | re.S
)
_HARMLESS = ("head", "cat", "ls", "printf", "echo", "cp", "mkdir")
_NEEDS_SERVICES = re.compile(r"://|\bserve\b|prefect|slurm|scheduler|\bcluster\s*=|--cluster\b")


@dataclass(frozen=True)
class Example:
    """A fenced block. `<!-- not run: why -->` above it excuses it, and `file=NAME` saves it."""

    excused: bool
    language: str
    file: str
    code: str

    def commands(self):
        """Each line's words, after any variables that are set for it."""
        for line in self.code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                yield line, [w for w in words if not re.match(r"[A-Z_]+=", w)]

    def check(self):
        """As far as can be without running it."""
        if self.language == "python":
            compile(self.code, "example", "exec")
        elif self.language == "toml":
            validated(ServiceOptions, tomllib.loads(self.code))
        elif self.language == "sh":
            for _, words in self.commands():
                if words[:1] == ["decon"]:
                    build_app().parse_args(words[1:], exit_on_error=False)

    def run(self, namespace):
        """In this process, which saves each command a start-up."""
        if self.file:
            Path(self.file).write_text(self.code)
        if self.excused or self.language not in ("sh", "python"):
            return self.check()
        assert not _NEEDS_SERVICES.search(self.code), f"Mark as not run: {self.code}"
        if self.language == "python":
            return exec(compile(self.code, self.code, "exec"), namespace)
        for line, words in self.commands():
            print("$", line)
            if words[0] == "decon":
                build_app()(words[1:], exit_on_error=False)
            else:
                assert words[0] in _HARMLESS, f"Mark as not run: {line}"
                subprocess.run(line, shell=True, check=True)


def examples_in(page):
    for excuse, language, file, code in _BLOCK.findall(page.read_text()):
        is_shell = language in ("bash", "console") or (not language and "decon " in code)
        yield Example(bool(excuse), "sh" if is_shell else language, file, code)


def write_example_files(folder):
    with contextlib.chdir(folder):
        rng = np.random.default_rng(0)
        _sorted_embryo(rng)
        _mixtures(rng)


def _sorted_embryo(rng):
    """Real reporters as genes: counts of the whole embryo, and exact totals of a small part."""
    gates = decon.sort_matrix(atlas_out="atlas.tsv")
    genes = ["elt-2", "ges-1", "pha-4", "hlh-1", "ceh-27", "alr-1", "ceh-6", "elt-1", "cnd-1"]
    genes += ["his-72", "end-1", "pal-1"]
    truth = (0.05 + gates.loc[genes]).rename(index=lambda name: worm_gene(name).id)
    truth.to_csv("genes.tsv", sep="\t")

    sheet = {"unsorted_1": "all", "gut_1": "elt-2+", "rest_1": "elt-2-"}
    sheet |= {"neurons_1": "ceh-6+ hlh-16-", "pharynx_1": "pha-4+", "muscle_1": "hlh-1+"}
    pd.Series(sheet, name="gate").to_csv("sheet.csv", index_label="sample")
    sort = decon.sort_matrix(samples="sheet.csv")
    counts = _counts(truth @ sort.T / sort.sum(axis=1), rng)
    counts.to_csv("counts.tsv", sep="\t")
    decon.run("counts.tsv", samples="sheet.csv", units="counts", out="results")
    Path("decon.toml").write_text(
        'fractions = "counts.tsv"\nunits = "counts"\nsamples = "sheet.csv"\nout = "results"\n'
    )

    tree = sulston_tree()
    few = [name for name in tree.names if re.fullmatch(r"(E|MS|C)[aplr]{0,2}", name)]
    sort = pd.DataFrame(rng.random((6, len(few))).round(), [f"f{n}" for n in range(6)], few)
    sort.iloc[0] = 1
    sort.to_csv("sort.tsv", sep="\t")
    for name in ("totals.tsv", "fractions.tsv"):
        (truth[few][:3] @ sort.T).to_csv(name, sep="\t")

    Path("imaging").mkdir()
    imaged = "cell,time,blot\nEa,1,9000\nEp,1,8000\nMSa,1,-50\n"
    Path("imaging/CD20120302_ceh-13_L2.csv").write_text(imaged)
    blood = pd.DataFrame(rng.random((8, 4)), list("abcdefgh"))
    blood.columns = ["unsorted", "t_cells", "helpers", "lymphocytes"]
    _counts(1 + blood, rng).to_csv("blood_counts.tsv", sep="\t")


def _counts(levels, rng):
    return pd.DataFrame(rng.poisson(2000 * levels), levels.index, levels.columns)


def _mixtures(rng):
    tissue = Tissue.make(genes=80, cells=15, mixtures=8)
    for table in (tissue.mixtures, tissue.signatures):
        table.rename(index={"g9": "Gapdh", "g8": "Actb"}, inplace=True)
    tissue.cells.columns = tissue.mixtures.index[: tissue.cells.shape[1]]
    tissue.mixtures.to_csv("bulk.tsv", sep="\t")
    tissue.cells.to_csv("cells.csv")
    tissue.cells.to_csv("cells.tsv", sep="\t")
    tissue.labels.to_csv("types.csv")
    tissue.labels.to_csv("labels.tsv", sep="\t")
    tissue.signatures.to_csv("signatures.tsv", sep="\t")
    pd.Series(["well", "ill"] * 4, tissue.mixtures.columns, name="group").to_csv("groups.csv")
    labels = pd.DataFrame({"leiden": tissue.labels, "cell_type": tissue.labels})
    AnnData(tissue.cells.to_numpy(float), labels, tissue.cells.T[[]]).write_h5ad("cells.h5ad")
    (28 - np.log2(tissue.cells + rng.uniform(0.5, 1, tissue.cells.shape))).to_csv("chip.csv")
