# Only other compiled modules call this one; see refining.pxd.
