"""The compiled loops that the metrics are built on.

numba compiles each loop to run on one thread without the GIL, so that threads can score several
images at once. Only loops that take microseconds keep the GIL. Two techniques recur:

- Indices are cast to unsigned integers. For a signed index, numba adds a test for a negative value,
  which counts from the end. That test slows a tight loop and can keep it from being vectorised.
- Histograms are counted in lanes, which are copies of the histogram that take the pixels in turn
  and are summed at the end. Neighbouring pixels mostly fall in the same bin, and with a single
  counter each addition would have to wait for the one before it.
"""
