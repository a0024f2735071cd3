"""Video files, through PyAV: decoding, encoding in segments, and joining with the other tracks."""
