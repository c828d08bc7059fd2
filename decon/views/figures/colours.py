"""The colours of figures and of the report, which has no need of Matplotlib."""

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
INK, MUTED = "#222222", "#777777"
# Expression, from off to on. It darkens steadily, so it also reads in grey, and off stays visible.
EXPRESSION_COLOURS = ("#c9cdd3", "#f0a04b", "#d9432f", "#861a6b", "#250d55")
