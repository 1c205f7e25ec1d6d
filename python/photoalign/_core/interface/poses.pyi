# Only other compiled modules call this one; see poses.pxd.
