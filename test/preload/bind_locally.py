"""Usage: bind_locally.py LIBRARY COPY

Copies a shared library, and binds the copy's calls to its own functions as -Bsymbolic-functions
would have: each relocation that names one of them becomes a relative one, which names nothing.
Debian's archive of librdmacm cannot be linked again instead, as it is not position-independent.
"""
import struct
import sys
from pathlib import Path

SHT_RELA, SHT_DYNSYM, STT_FUNC = 4, 11, 2
SECTION = struct.Struct('=4xI16xQQ24x')
SYMBOL = struct.Struct('=4xBxHQ8x')
RELOCATION = struct.Struct('=QQq')

image = bytearray(Path(sys.argv[1]).read_bytes())
assert image[:5] == b'\x7fELF\x02', 'this handles only 64-bit ELF'
table, count = struct.unpack_from('=Q12xH', image, 40)
sections = [SECTION.unpack_from(image, table + i * SECTION.size) for i in range(count)]
symbols = next(start for kind, start, _ in sections if kind == SHT_DYNSYM)
places = [at for kind, start, size in sections if kind == SHT_RELA
          for at in range(start, start + size, RELOCATION.size)]

# The linker puts the relative ones first, which gives us this processor's number for them.
relative = RELOCATION.unpack_from(image, places[0])[1]
for at in places:
    target, info, addend = RELOCATION.unpack_from(image, at)
    kind, section, value = SYMBOL.unpack_from(image, symbols + (info >> 32) * SYMBOL.size)
    if section and kind & 15 == STT_FUNC:
        RELOCATION.pack_into(image, at, target, relative, value + addend)
Path(sys.argv[2]).write_bytes(image)
