# Only other compiled modules call this one; see verdicts.pxd.
