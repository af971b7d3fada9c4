"""From a user's input to a `Network`, starting at `read.read_network`.

1. `unpack` turns a path into bytes, and bytes into text.
2. `formats.FORMATS` recognises the format and names its reader.
3. A reader in `tables` or `graphs` returns `Links`. Objects in memory start here.
4. `common.links.assemble` makes the `Network`.

`tables` and `graphs` both import `common`, and never each other.
"""
