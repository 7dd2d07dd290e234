"""The works that methods paragraphs cite: each under the words that cite it."""

REFERENCES = {
    "Ablin et al., 2018": (
        "Ablin, P., Cardoso, J.-F., & Gramfort, A. (2018). Faster ICA under orthogonal constraint. "
        "IEEE International Conference on Acoustics, Speech and Signal Processing, 4464–4468."
    ),
    "Bigdely-Shamlo et al., 2015": (
        "Bigdely-Shamlo, N., Mullen, T., Kothe, C., Su, K.-M., & Robbins, K. A. (2015). The PREP pipeline: "
        "standardized preprocessing for large-scale EEG analysis. Frontiers in Neuroinformatics, 9, 16."
    ),
    "Chang et al., 1988": (
        "Chang, I., Tiao, G. C., & Chen, C. (1988). Estimation of time series parameters in the presence of "
        "outliers. Technometrics, 30(2), 193–204."
    ),
    "de Cheveigné, 2020": (
        "de Cheveigné, A. (2020). ZapLine: a simple and effective method to remove power line artifacts. "
        "NeuroImage, 207, 116356."
    ),
    "de Cheveigné & Parra, 2014": (
        "de Cheveigné, A., & Parra, L. C. (2014). Joint decorrelation, a versatile tool for multichannel "
        "data analysis. NeuroImage, 98, 487–505."
    ),
    "Dien, 2010": (
        "Dien, J. (2010). The ERP PCA Toolkit: an open source program for advanced statistical analysis of "
        "event-related potential data. Journal of Neuroscience Methods, 187(1), 138–145."
    ),
    "Gavish & Donoho, 2017": (
        "Gavish, M., & Donoho, D. L. (2017). Optimal shrinkage of singular values. IEEE Transactions on "
        "Information Theory, 63(4), 2137–2152."
    ),
    "Golyandina et al., 2001": (
        "Golyandina, N., Nekrutkin, V., & Zhigljavsky, A. (2001). Analysis of Time Series Structure: SSA "
        "and Related Techniques. Chapman and Hall."
    ),
    "Hendrickson & White, 1964": (
        "Hendrickson, A. E., & White, P. O. (1964). Promax: a quick method for rotation to oblique simple "
        "structure. British Journal of Statistical Psychology, 17(1), 65–70."
    ),
    "Horn, 1965": (
        "Horn, J. L. (1965). A rationale and test for the number of factors in factor analysis. "
        "Psychometrika, 30(2), 179–185."
    ),
    "Jackson & Mudholkar, 1979": (
        "Jackson, J. E., & Mudholkar, G. S. (1979). Control procedures for residuals associated with "
        "principal component analysis. Technometrics, 21(3), 341–349."
    ),
    "Jolliffe, 2002": ("Jolliffe, I. T. (2002). Principal Component Analysis (2nd ed.). Springer."),
    "Kaiser, 1958": (
        "Kaiser, H. F. (1958). The varimax criterion for analytic rotation in factor analysis. "
        "Psychometrika, 23(3), 187–200."
    ),
    "Lütkepohl, 2005": ("Lütkepohl, H. (2005). New Introduction to Multiple Time Series Analysis. Springer."),
    "Perrin et al., 1989": (
        "Perrin, F., Pernier, J., Bertrand, O., & Echallier, J. F. (1989). Spherical splines for scalp "
        "potential and current density mapping. Electroencephalography and Clinical Neurophysiology, 72(2), "
        "184–187."
    ),
    "Pham & Cardoso, 2001": (
        "Pham, D.-T., & Cardoso, J.-F. (2001). Blind separation of instantaneous mixtures of nonstationary "
        "sources. IEEE Transactions on Signal Processing, 49(9), 1837–1848."
    ),
}
