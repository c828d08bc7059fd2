"""Published facts about C. elegans that come with the package: reporters and gene names."""
