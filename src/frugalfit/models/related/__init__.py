"""Learning from the labels of related studies, which have the pool's columns but may differ in some other way.

One flexible model is fitted to every study's labels, with a further 0/1 column for each related study. What it learns
of that column is how far the study carries over: its kernels then correlate the studies as a multi-task Gaussian
process does (Bonilla, Chai and Williams, 2007). In case that misleads, it is weighed against the model of the own
labels alone, by how well each predicts those.
"""
