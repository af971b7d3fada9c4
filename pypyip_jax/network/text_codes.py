"""Number and sort texts, in time that stays linear when the texts outgrow the processor's caches."""

import os
import unicodedata
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pypyip_jax.network.escaping import unguarded

# Beyond this many cells, one hash table of all texts would miss the cache at nearly every look-up.
MOST_CELLS_UNDIVIDED = 2**20
BUCKETS = 256
TEXTS_PER_SORT = 2**15


def encode(chunks: list[pa.Array]) -> tuple[np.ndarray, np.ndarray]:
    """The code of each cell, with -1 for a blank, and the text of each code. Empties `chunks` to save memory."""
    codes, texts = _by_bucket(chunks) if sum(map(len, chunks)) > MOST_CELLS_UNDIVIDED else _at_once(chunks)
    cleaned = _unguarded(pc.utf8_trim_whitespace(texts))
    merged = np.arange(len(texts), dtype=np.int32)
    if cleaned != texts:
        merged = pc.index_in(cleaned, cleaned).to_numpy().copy()  # the first that is the same once cleaned
    merged[pc.indices_nonzero(pc.equal(cleaned, ""))] = -1
    _merge_accents(cleaned, merged)
    if (merged != np.arange(len(texts))).any():
        codes = merged[codes]
    return codes, cleaned.to_numpy(zero_copy_only=False)


def as_arrow(texts: Iterable[str]) -> pa.Array:
    """Texts as one contiguous Arrow array."""
    array = pa.array(texts, pa.large_string())
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def text_order(texts: pa.Array) -> np.ndarray:
    """The order that sorts texts by length and then by their letters, which puts 2 before 10."""
    table = pa.table({"length": pc.utf8_length(texts), "text": texts})
    by = [("length", "ascending"), ("text", "ascending")]
    if len(texts) <= TEXTS_PER_SORT:
        return pc.sort_indices(table, by).to_numpy()
    keys = _rough_keys(texts, table["length"].to_numpy())
    buckets = np.sort(keys[::TEXTS_PER_SORT]).searchsorted(keys).astype(np.uint16)
    order = buckets.argsort(stable=True)
    for part in np.split(order, np.bincount(buckets).cumsum()[:-1]):
        part[:] = part[pc.sort_indices(table.take(part), by).to_numpy()]
    return order


def _rough_keys(texts: pa.Array, lengths: np.ndarray) -> np.ndarray:
    """Numbers in the texts' order, but with ties: the length, and the first bytes in which texts differ."""
    extremes = [extreme.encode() for extreme in pc.min_max(texts).as_py().values()]
    starts, stops, padded = _bytes_of(texts)
    keys, common = lengths.astype(np.int64), len(os.path.commonprefix(extremes))  # noqa: RUF071 (not paths)
    for step in range(common, common + 4):
        keys = keys << 8 | padded[np.minimum(starts + step, stops)] * (starts + step < stops)
    return keys


def _at_once(chunks: list[pa.Array]) -> tuple[np.ndarray, pa.Array]:
    encoded = pa.chunked_array(chunks).cast(pa.large_string()).combine_chunks().dictionary_encode()
    chunks.clear()
    return encoded.indices.to_numpy().copy(), encoded.dictionary


def _by_bucket(chunks: list[pa.Array]) -> tuple[np.ndarray, pa.Array]:
    """Codes and distinct texts, found for one bucket of texts at a time so that each hash table stays small."""
    codes = np.empty(sum(map(len, chunks)), np.int32)
    parts = np.split(codes, np.cumsum([len(chunk) for chunk in chunks[:-1]], dtype=int))
    buckets, bounds, texts, count = [], [], [], 0
    for place, chunk in enumerate(chunks):
        buckets.append(_buckets(chunk))
        bounds.append(np.append(0, np.bincount(buckets[-1], minlength=BUCKETS).cumsum()))
        chunks[place] = chunk.take(buckets[-1].argsort(stable=True))
    for bucket in range(BUCKETS):
        spans = [slice(*bound[bucket : bucket + 2]) for bound in bounds]
        found, distinct = _at_once([chunk[span] for chunk, span in zip(chunks, spans, strict=True)])
        pieces = np.split(found + count, np.cumsum([span.stop - span.start for span in spans[:-1]], dtype=int))
        for part, span, piece in zip(parts, spans, pieces, strict=True):
            part[span] = piece
        texts.append(distinct)
        count += len(distinct)
    chunks.clear()
    pa.default_memory_pool().release_unused()  # or else Arrow keeps gigabytes that NumPy cannot use
    for part, bucket_of_cell in zip(parts, buckets, strict=True):
        part[bucket_of_cell.argsort(stable=True)] = part.copy()
    return codes, pa.concat_arrays(texts)


def _buckets(chunk: pa.Array) -> np.ndarray:
    """A hash of each text's first and last bytes, which is all that balancing the buckets needs."""
    starts, stops, padded = _bytes_of(chunk)
    hashes = np.zeros(len(chunk), np.uint8)
    for step in range(3):
        hashes = hashes * 11 + padded[np.maximum(stops - 1 - step, starts)]
    return (hashes * 11 + padded[starts]) * (stops > starts)


def _bytes_of(texts: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where each text starts and stops among the bytes of all; and those bytes, with one to spare."""
    _, offsets, letters = texts.buffers()
    offset_type = np.int32 if texts.type == pa.string() else np.int64
    bounds = np.frombuffer(offsets, offset_type)[texts.offset : texts.offset + len(texts) + 1]
    return bounds[:-1], bounds[1:], np.append(np.frombuffer(letters or b"", np.uint8)[: bounds[-1]], np.uint8(0))


def _unguarded(texts: pa.Array) -> pa.Array:
    if not (marked := pc.starts_with(texts, "'")).true_count:
        return texts
    return pc.replace_with_mask(texts, marked, pa.array(map(unguarded, texts.filter(marked).to_pylist()), texts.type))


def _merge_accents(texts: pa.Array, merged: np.ndarray) -> None:
    """An e with a separate accent gets the code of é, if both spellings of the text occur."""
    places = pc.indices_nonzero(pc.invert(pc.string_is_ascii(texts)))
    accented = texts.take(places).to_pylist()
    code_of = dict(zip(accented, merged[places], strict=True))
    for text, place in zip(accented, places.to_pylist(), strict=True):
        merged[place] = code_of.get(unicodedata.normalize("NFC", text), merged[place])
