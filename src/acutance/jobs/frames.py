"""Enlarging video frames: luma through the model, on the decoder's own planes."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
from av import VideoFrame

from acutance.media.video.encoding import Encoding
from acutance.media.video.look import Look
from acutance.media.video.planes import ColourScaler, plane
from acutance.runtime.pipeline import Upscaler

# Enough that tiles are always waiting while the caller decodes and encodes.
_FRAMES_AHEAD = 3


def enlarged_frames(
    frames: Iterable[VideoFrame], look: Look, upscaler: Upscaler, encoding: Encoding
) -> Generator[VideoFrame, None, None]:
    """Each frame depends on its own samples alone, so a still scene stays still."""
    size = encoding.uncropped
    scale_colour = ColourScaler(look, size, encoding.size, encoding.pixel_format)

    def fill_luma(small: VideoFrame, large: VideoFrame) -> VideoFrame:
        luma = plane(large)
        if size == encoding.size:
            upscaler.fill(plane(small), luma)
        else:
            whole = upscaler.fill(plane(small), np.empty((*size, 1), luma.dtype))
            luma[:] = whole[: large.height, : large.width]
        return large

    pending: deque[Future[VideoFrame]] = deque()
    with ThreadPoolExecutor(_FRAMES_AHEAD) as pool:
        for frame in frames:
            pending.append(pool.submit(fill_luma, frame, scale_colour(frame)))
            if len(pending) > _FRAMES_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
