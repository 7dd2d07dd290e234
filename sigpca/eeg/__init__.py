"""EEG and MEG: the cleaner, the review of components, and PCA of evoked responses."""
