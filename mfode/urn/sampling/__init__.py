"""Random streams, and samplers that stay exact up to 10¹⁵ trials. All are numba kernels."""
