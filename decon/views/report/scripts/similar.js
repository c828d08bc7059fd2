async function showSimilar() {}
async function showClusters() {}
