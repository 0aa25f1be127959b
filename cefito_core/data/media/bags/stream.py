"""Video sent through a topic, a packet to a message. A frame needs all packets since the last key frame."""

from __future__ import annotations

import heapq
import re
from collections import deque
from collections.abc import Callable, Iterator

import av

from cefito_core.data.limits import MAX_PIXELS
from cefito_core.data.media.bags.messages import Picture
from cefito_core.errors import DataError

Decoded = tuple[int, av.VideoFrame | None]  # the message's index, and None where its frame is spoilt
# FFmpeg reports an error for H.264 parameters that come in a message of their own, though it keeps them.
_H264_PARAMETERS = re.compile(rb"\0?\0\0\x01[\x06\x09\x27\x28\x47\x48\x67\x68]")
_H264_SLICE = re.compile(rb"\0\0\x01[\x01\x21\x41\x61\x25\x45\x65]")


class Stream:
    """Moves forward through the messages, and skips those that no wanted frame depends on."""

    def __init__(self, codec: str, count: int, packet: Callable[[int], Picture]) -> None:
        self._codec, self._count, self._packet = codec, count, packet
        decoder = av.CodecContext.create("libdav1d" if codec == "av1" else codec, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.options = {"max_pixels": str(MAX_PIXELS)}
        self._decoder = decoder
        self._reach = 32  # how far back a key frame has had to be looked for
        self._frames = self._decode(0)
        self._shown = next((decoded for decoded in self._frames if decoded[1] is not None), None)
        self._next = next(self._frames, None)

    def frame_at(self, index: int) -> tuple[int, av.VideoFrame]:
        """The newest frame by message `index`, with its own index. Indexes must ascend."""
        if self._shown is None:
            raise DataError(
                f"The {self._codec} stream has no key frame that can be decoded. If the encoder sends only "
                "one, start the recorder first; otherwise record the camera's raw or JPEG topic."
            )
        # With B-frames the order of the messages is not that of the frames, and only counting finds it.
        if self._next and index - self._next[0] > self._reach and not self._decoder.has_b_frames:
            self._jump(index)
        while self._next and self._next[0] <= index:
            self._shown, self._next = self._next, next(self._frames, None)
        found, frame = self._shown
        if frame is None:
            raise DataError(
                "A packet of the video stream is damaged or lost, which spoils the frames up to the next "
                "key frame. Move that time, or delete the step."
            )
        return found, frame

    def _jump(self, index: int) -> None:
        while True:
            start = max(index - self._reach, 0)
            self._frames = self._decode(start)
            for decoded in self._frames:
                if decoded[0] > index:
                    break
                if decoded[1] is not None:
                    self._shown, self._next = decoded, next(self._frames, None)
                    return
            if start == 0:
                return
            self._reach *= 4

    def _decode(self, start: int) -> Iterator[Decoded]:
        self._decoder.flush_buffers()  # It keeps the stream's parameters, which may have been sent only once.
        waiting: list[int] = []  # a heap of the messages whose frames have not come out yet
        spoilers: deque[int] = deque()
        numbers: deque[int | None] = deque(maxlen=3)
        key = None
        for index in range(start, self._count + 1):
            heapq.heappush(waiting, index)
            try:
                frames = self._feed(index, numbers)
            except (av.FFmpegError, DataError):
                frames = []
                spoilers.append(index)
                if not self._decoder.has_b_frames and index < self._count:
                    yield index, None
            if _skips_one(numbers) and not self._decoder.has_b_frames:
                spoilers.append(index)
            for frame in frames:
                sent = index if frame.pts is None else frame.pts
                if frame.key_frame or not self._decoder.has_b_frames:
                    while waiting and waiting[0] < sent:
                        heapq.heappop(waiting)
                if frame.key_frame:
                    key = sent
                    while spoilers and spoilers[0] <= sent:
                        spoilers.popleft()
                if frame.is_corrupt:
                    spoilers.append(sent)
                sound = key is not None and not (spoilers and spoilers[0] <= sent)
                yield heapq.heappop(waiting) if waiting else sent, frame if sound else None

    def _feed(self, index: int, numbers: deque[int | None]) -> list[av.VideoFrame]:
        """The frames that come out for one more message; past the last, those that were held back."""
        if index == self._count:
            numbers.clear()
            return self._decoder.decode(None)
        picture = self._packet(index)
        if not picture.data:  # The decoder would take it for the end.
            raise DataError("The packet is empty.")
        numbers.append(picture.number)
        packet = av.Packet(picture.data)
        packet.pts = index
        try:
            return self._decoder.decode(packet)
        except av.InvalidDataError:
            if (
                self._codec == "h264"
                and _H264_PARAMETERS.match(picture.data)
                and not _H264_SLICE.search(picture.data)
            ):
                return []
            raise


def _skips_one(numbers: deque[int | None]) -> bool:
    """Whether packets that were numbered one by one have just left out a number."""
    known = [number for number in numbers if number is not None]
    return len(known) == 3 and known[1] == known[0] + 1 and known[2] > known[1] + 1
