"""What to do about each flag of the quality check, in the words that users read."""

ADVICE = {
    "shallow": "Check that the whole file was copied. If so, sequence it deeper or leave it out.",
    "copy": "Check whether one file was given under two names, and leave out the copy.",
    "mislabelled": "Check its tube and file name. Correct its gate in the sample sheet, or leave "
    "it out, and run again.",
    "outlier": "Check that library's quality. If it is poor, leave it out of the sample sheet and "
    "run again.",
    "swapped": "Check whether positive and negative were swapped. If so, correct the signs in the "
    "sample sheet or sort matrix and run again.",
    "unpredicted": "Check its label, and that the atlas or sort matrix lists the cells that it "
    "really holds. If both are right, keep it.",
    "reference": "Check its label, and its cells in the atlas or sort matrix. `decon sort-matrix` "
    "writes the cell types that the reference finds in it.",
    "share": "Check the gate and its threshold on the sorter. If the gate is right, put the share "
    "of sorted events in the sample sheet's `share` column.",
}
UNRELATED = (
    "Samples that share cells look no more alike than those that do not. Check that each sample "
    "has the right gate, or row of the sort matrix, and that the cells' names are right."
)
UNRELATED_REFERENCE = (
    "The reference does not agree with the data: it explains none of the differences between the "
    "samples. Check that its gene names are on the right rows, and that it is of the same tissue."
)
MISPLACED_TYPES = (
    "The reference fits the samples, but puts different cells in most gates than you stated. "
    "Check the names of its types, --reference-cells, and each sample's gate."
)
NOISE_BASIS = {
    "replicates": "measured from the replicates",
    "assumed": "assumed, since there are no replicates to measure it from",
    "given": "as given",
}
