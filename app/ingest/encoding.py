"""Which encoding a file's text is in."""

from charset_normalizer import CharsetMatch, from_bytes

# Among all the code pages there are, a header's one accent or degree sign is too little to go by.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


def decoded(content: bytes) -> CharsetMatch | None:
    """None if it is in none of them. UTF-16 and UTF-32 are known by their byte order mark."""
    # Shown one character, the library cannot rank by likeness to prose, which a table lacks. Of the encodings that
    # decode all the bytes it then prefers the multi-byte one, and nothing is multi-byte UTF-8 by chance.
    return from_bytes(
        content,
        cp_isolation=_ENCODINGS,
        steps=1,
        chunk_size=1,
        threshold=10,
        language_threshold=2,
        preemptive_behaviour=False,
    ).best()
