"""The denoiser's numerics.

Rows are first mended (``mending``: gaps and ``spikes``, by a ``factor_model``). They then pass a
``band_filter`` (from ``band_fit``, over the ``stft``) or a ``row_filter``. Both divide by ``noise_levels``
and apply ``shrinkage``. Last, the band filter gives back the ``transients`` among what it removed.
"""
