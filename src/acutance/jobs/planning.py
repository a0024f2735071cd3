"""From inputs and an output path to jobs: which files, and under which names."""

import os
import unicodedata
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from acutance.errors import AcutanceError, first_line
from acutance.jobs.job import Job, Options, Outcome
from acutance.media.folders import looks_like_picture, walk
from acutance.media.formats import format_named, is_video, require_format
from acutance.media.reading import identify

StrPath = str | os.PathLike[str]

CONTAINERS = (".mp4", ".mkv", ".mov", ".webm", ".m4v")
"""The video files that can be written."""


class Plan(NamedTuple):
    jobs: list[Job]
    settled: list[Outcome]
    """Files that need no work: ignored, or unreadable."""


def plan(inputs: Sequence[StrPath], output: StrPath | None, options: Options, resume: bool) -> Plan:
    if options.format and f".{options.format.lower().lstrip('.')}" not in CONTAINERS:
        require_format(options.format)
    sources = list({Path(source).resolve(): Path(source) for source in inputs}.values())
    if output is not None and _names_one_file(sources, output):
        return _plan_one(sources[0], Path(output), options, resume)
    folder = None if output is None else Path(output)
    if folder and folder.exists() and not folder.is_dir():
        raise AcutanceError(f"{folder}: several inputs need a folder for their output, not a file")
    wishes: dict[Path, Path] = {}
    settled = []
    for source in sources:
        for found in _wishes(source, folder, len(sources) == 1, options):
            if isinstance(found, Outcome):
                settled.append(found)
            else:
                wishes.setdefault(*found)
    if folder is None:  # a shell pattern also matches the last run's results
        results = {wish.resolve() for wish in wishes.values()}
        wishes = {
            source: wish for source, wish in wishes.items() if source.resolve() not in results
        }
    return Plan([Job(*pair, options, resume) for pair in _made_distinct(wishes).items()], settled)


def _names_one_file(sources: list[Path], output: StrPath) -> bool:
    """An output is a folder if it is one already, ends in a slash or has no extension."""
    path, slash = Path(output), os.fspath(output).endswith(("/", os.sep))
    one_file = len(sources) == 1 and not sources[0].is_dir()
    if not one_file and format_named(path.suffix) and not (slash or path.is_dir()):
        raise AcutanceError(f"{path}: several inputs need a folder for their output, not a file")
    return one_file and not (slash or path.is_dir()) and (bool(path.suffix) or path.exists())


def _plan_one(source: Path, output: Path, options: Options, resume: bool) -> Plan:
    if output.exists() and source.exists() and output.samefile(source):
        raise AcutanceError(f"{output}: the output is the input itself: choose another name")
    if output.exists() and not output.is_file():
        raise AcutanceError(f"{output}: not an ordinary file; for standard output use -o -")
    named = options.format and format_named(output.suffix)
    if options.format and named and named is not format_named(options.format):
        raise AcutanceError(f"{output}: its extension contradicts --format {options.format}")
    return Plan([Job(source, output, options, resume)], [])


def _wishes(
    source: Path, folder: Path | None, alone: bool, options: Options
) -> Iterator[tuple[Path, Path] | Outcome]:
    """Each file under `source` with the output that it would like, or why it gets none."""
    label = options.target.label
    if not source.is_dir():
        beside = folder is None or folder.resolve() == source.parent.resolve()
        stem = f"{source.stem}_{label}" if beside else source.stem
        yield _wish(source, (folder or source.parent) / stem, options)
        return
    named = source.resolve()
    if folder is None:
        root = (source if source.name == named.name else named).parent / f"{named.name}_{label}"
    else:
        root = folder if alone else folder / named.name
    if root.resolve() == named:
        raise AcutanceError(f"{root}: the output is the input folder itself: choose another")
    for path in walk(source, skip=folder or root):
        if looks_like_picture(path):
            yield _wish(path, root / path.parent.relative_to(source) / path.stem, options)
        else:
            yield Outcome(path, None, "ignored")


def _wish(source: Path, stem: Path, options: Options) -> tuple[Path, Path] | Outcome:
    try:
        return source, stem.with_name(stem.name + _suffix(source, options))
    except (AcutanceError, OSError) as error:
        return Outcome(source, None, "failed", error=f"{source}: {first_line(error)}")


def _suffix(source: Path, options: Options) -> str:
    """The source's own extension, unless it is wrong for what will be written."""
    if is_video(source):
        if options.format:
            return f".{options.format.lower().lstrip('.')}"
        return source.suffix if source.suffix.lower() in CONTAINERS else CONTAINERS[0]
    format = identify(source)
    if options.format:
        format = require_format(options.format)
    return source.suffix if format_named(source.suffix) is format else format.suffixes[0]


def _made_distinct(wishes: dict[Path, Path]) -> dict[Path, Path]:
    """Rename outputs that clash with each other or with an input, the same way on every run."""

    def key(path: Path) -> str:  # many disks ignore case and how accents are encoded
        return unicodedata.normalize("NFC", str(path.resolve())).casefold()

    inputs = {key(source) for source in wishes}
    outputs = dict(wishes)
    for rename in (_with_old_suffix, _with_hash):
        claims = Counter(map(key, outputs.values()))
        for source, output in outputs.items():
            if claims[key(output)] > 1 or key(output) in inputs:
                outputs[source] = rename(source, output)
    return outputs


def _with_old_suffix(source: Path, output: Path) -> Path:
    """a.png and a.jpg become a.png.webp and a.jpg.webp."""
    return (
        output if source.suffix == output.suffix else output.with_stem(output.stem + source.suffix)
    )


def _with_hash(source: Path, output: Path) -> Path:
    return output.with_stem(f"{output.stem}-{zlib.crc32(os.fsencode(source.resolve())):08x}")
