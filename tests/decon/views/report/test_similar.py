"""The page's similar genes and clusters are those of the commands."""

import numpy as np

import decon
from tests.support.browser import at_both_widths


def test_similar_genes_are_those_of_the_command(reader, worm, worm_page):
    shown = reader.open(worm_page, "gene=skin-2").table("#alike")
    expected = decon.similar(worm.out, "skin-2").set_index("gene")
    genes = shown.gene.str.removeprefix("'")
    assert sorted(genes) == sorted(expected.index) and set(genes[:5]) == set(worm.awkward)
    assert shown.similarity.is_monotonic_decreasing
    np.testing.assert_allclose(shown.similarity, expected.similarity[genes], atol=1e-3)
    np.testing.assert_allclose(shown.level, expected.level[genes], rtol=1e-3)
    assert "so matches are by chance" in reader.type("#search", "flat4").text("#similar")
    assert "not detected" in reader.type("#search", "silent").text("#similar")


@at_both_widths
def test_clusters_are_those_of_the_command(reader, worm, worm_page):
    expected = decon.cluster(worm.out)
    own = expected[expected.cluster == expected.cluster[expected.gene == "WB2"].item()]
    reader.open(worm_page, "gene=skin-2").click("#own-cluster")
    assert own.description.iloc[0] in reader.text("#clusters-name")
    assert set(reader.texts("#members a")) == set(own.gene_name)
    clusters = reader.click("#clusters p a").table("#cluster-list")
    assert clusters.genes.tolist() == expected.cluster.value_counts().drop(0).sort_index().tolist()
    assert reader.page.locator("#clusters svg rect title").count() == 6 * len(clusters)
