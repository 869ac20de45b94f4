"""Weight-free feature propagation: graph filters, smoothness metrics, the spectrum and GFD."""
