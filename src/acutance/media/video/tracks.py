"""Carrying sound, subtitles and attachments into the new file: copied, or else converted."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Any

import av
from av import AudioStream
from av.container import OutputContainer
from av.stream import Disposition, Stream

Carrier = Callable[[Any], Iterable[Any]]
"""From a source packet, or None at the end, to the new file's packets."""

_MP4_SOUND = ("aac", "mp3", "ac3", "eac3", "alac")
_PCM = tuple(f"pcm_{kind}{end}" for kind in ("s16", "s24", "s32", "f32") for end in ("le", "be"))
# What common players take in each container. Matroska holds whatever its muxer accepts.
_PLAYABLE = {
    "mp4": (*_MP4_SOUND, "flac", "opus", "mov_text", "dvd_subtitle"),
    "mov": (*_MP4_SOUND, *_PCM, "mov_text"),
    "webm": ("opus", "vorbis", "webvtt"),
}
_SOUND_ENCODER = {"mp4": "aac", "mov": "aac", "webm": "libopus", "matroska": "flac"}
_TEXT_ENCODER = {"mp4": "mov_text", "mov": "mov_text", "webm": "webvtt", "matroska": "ass"}
_TEXT_SUBTITLES = ("subrip", "ass", "ssa", "mov_text", "webvtt", "text")
_BITS_PER_CHANNEL = 96_000
_OPUS_RATE = 48_000
_LAYOUTS = ("mono", "stereo", "3.0", "quad", "5.0", "5.1", "6.1", "7.1")
# Languages with two codes, of which FFmpeg's MOV muxer knows only one.
_MOV_LANGUAGES = {
    "deu": "ger",
    "fre": "fra",
    "nld": "dut",
    "swe": "sve",
    "zho": "chi",
    "ell": "gre",
}
# Statistics of the old encoding, and fields that each muxer writes for itself.
_STALE_TAGS = ("BPS", "DURATION", "NUMBER_OF_", "_STATISTICS_", "ENCODER", "VENDOR_ID", "TIMECODE")


def carry(source: Stream, out: OutputContainer, notes: list[str]) -> Carrier | None:
    """Add a track like `source`. If there is no way to, say so in `notes`."""
    muxer, codec = out.format.name, _codec_name(source)
    if source.type in ("audio", "subtitle"):
        held = codec in _PLAYABLE[muxer] if muxer in _PLAYABLE else _accepts(out, source)
    elif Disposition.attached_pic in source.disposition:
        held = muxer == "mp4" and codec in ("mjpeg", "png")
    else:
        held = muxer == "matroska" and (source.type == "attachment" or _accepts(out, source))
    track: Stream
    if held:
        track = out.add_stream_from_template(source, opaque=True)
        carrier = _copier(track)
    elif isinstance(source, AudioStream) and source.codec_context:
        track, carrier = _sound_converter(source, out)
    elif codec in _TEXT_SUBTITLES:
        track, carrier = _text_converter(source, out)
    else:
        notes.append(f"track {source.index} ({source.type}, {codec}) does not fit and is left out")
        return None
    if not held:
        notes.append(f"track {source.index} is converted from {codec} to {_codec_name(track)}")
    label_like(track, source)
    return carrier


def label_like(track: Stream, source: Stream) -> None:
    track.metadata.update(fresh_tags(source.metadata))
    track.disposition = source.disposition
    if track.container.format.name == "mov" and source.language in _MOV_LANGUAGES:
        track.metadata["language"] = _MOV_LANGUAGES[source.language]


def fresh_tags(tags: dict[str, str]) -> dict[str, str]:
    kept = (key for key in tags if not key.upper().startswith(_STALE_TAGS))
    return {key: _as_unicode(tags[key]) for key in kept}


def _as_unicode(tag: str) -> str:
    """AVI names no encoding, and was mostly written in Windows' Western one."""
    stored = tag.encode(errors="surrogateescape")
    try:
        return stored.decode()
    except UnicodeDecodeError:
        return stored.decode("cp1252", "replace")


def _codec_name(stream: Stream) -> str:
    return stream.codec_context.codec.canonical_name if stream.codec_context else "unknown"


def _accepts(out: OutputContainer, source: Stream) -> bool:
    return source.codec_context is not None and source.codec_context.name in out.supported_codecs


def _copier(track: Stream) -> Carrier:
    def copy(packet: Any) -> Iterator[Any]:
        if packet is not None:
            packet.stream = track
            yield packet

    return copy


def _sound_converter(source: AudioStream, out: OutputContainer) -> tuple[Stream, Carrier]:
    encoder, channels = _SOUND_ENCODER[out.format.name], source.codec_context.channels
    rates = av.Codec(encoder, "w").audio_rates
    rate = source.codec_context.rate
    rate = rate if not rates or rate in rates else _OPUS_RATE
    track = out.add_stream(encoder, rate, layout=_LAYOUTS[min(channels, len(_LAYOUTS)) - 1])
    assert isinstance(track, AudioStream)
    track.codec_context.bit_rate, track.time_base = _BITS_PER_CHANNEL * channels, Fraction(1, rate)
    if encoder == "flac":
        track.codec_context.format = "s32"

    def convert(packet: Any) -> Iterator[Any]:
        for frame in source.decode(packet):
            yield from track.encode(frame)
        if packet is None:
            yield from track.encode(None)

    return track, convert


def _text_converter(source: Any, out: OutputContainer) -> tuple[Stream, Carrier]:
    source.codec_context.open(strict=False)
    track: Any = out.add_stream(_TEXT_ENCODER[out.format.name])
    track.codec_context.subtitle_header = source.codec_context.subtitle_header
    track.time_base = track.codec_context.time_base = Fraction(1, 1000)

    def convert(packet: Any) -> Iterator[Any]:
        if packet is not None and (lines := source.codec_context.decode2(packet)) and len(lines):
            new = track.codec_context.encode_subtitle(lines)
            new.stream, new.time_base = track, packet.time_base
            new.pts, new.dts, new.duration = packet.pts, packet.pts, packet.duration
            yield new

    return track, convert
