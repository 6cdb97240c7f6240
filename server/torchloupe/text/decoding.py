"""Files to text, however they were saved."""

import codecs
from pathlib import Path

MAX_BYTES = 512 * 2**20
_SAMPLE_BYTES = 4096
# UTF-32 first: its little-endian mark starts with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CONTROL_BYTES = bytes([*range(7), *range(14, 26), *range(28, 32)])


class UnreadableError(Exception):
    """A file cannot be read as text. The message is written for the user."""


def read_text(path: Path) -> str:
    try:
        if (size := path.stat().st_size) > MAX_BYTES:
            raise UnreadableError(
                f"{path} has {size // 2**20} MB, and the limit is {MAX_BYTES // 2**20} MB. "
                "Copy the graph that you need into a file of its own."
            )
        with path.open("rb") as file:
            sample = file.read(_SAMPLE_BYTES)
            encoding = _wide_encoding(sample)
            if encoding is None and _is_binary(sample):
                raise UnreadableError(
                    f"{path} is a binary file, and torchloupe reads text dumps. "
                    "Save str(torch.jit.load(path).inlined_graph) for TorchScript, or "
                    "print(torch.export.load(path)) for an export. "
                    "For HLO, run XLA with --xla_dump_hlo_as_text."
                )
            data = sample + file.read()
    except OSError as error:
        raise UnreadableError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    return data.decode(encoding, "replace") if encoding else _decode_narrow(data)


def _wide_encoding(sample: bytes) -> str | None:
    for mark, encoding in _MARKS:
        if sample.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows as a zero in nearly every second byte.
    for encoding, high, low in (
        ("utf-16-le", sample[1::2], sample[::2]),
        ("utf-16-be", sample[::2], sample[1::2]),
    ):
        if high.count(0) > 0.8 * len(high) and not _is_binary(low):
            return encoding
    return None


def _is_binary(sample: bytes) -> bool:
    controls = len(sample) - len(sample.translate(None, _CONTROL_BYTES))
    return controls > len(sample) / 50


def _decode_narrow(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        # A stray or cut-off byte leaves a UTF-8 file UTF-8; a code page has no valid sequence.
        if data.decode("utf-8", "ignore").isascii():
            return data.decode("cp1252", "replace")
        return data.decode("utf-8-sig", "replace")
