"""Writes the names of all checks as a C array, so that nobody has to keep a list of them.

A name is a string that begins a struct rule, or one that is given to a function or macro for a
parameter that is called `check`.
"""

import argparse
import re
from collections.abc import Iterator
from pathlib import Path

TOKEN = re.compile(r"""/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S""", re.S)
NAME = re.compile(r'"[a-z][a-z0-9.-]*"')
OPENING, CLOSING = set("([{"), set(")]}")


def items(tokens: list[str], start: int) -> list[list[str]]:
    """Splits what the bracket at `start` holds at its commas. It leaves out inner brackets."""
    found: list[list[str]] = [[]]
    depth = 0
    for at in range(start, len(tokens)):
        depth += (tokens[at] in OPENING) - (tokens[at] in CLOSING)
        if depth == 0:
            break
        if depth == 1 and tokens[at] == ",":
            found.append([])
        elif depth == 1 and at > start:
            found[-1].append(tokens[at])
    return found


def calls(tokens: list[str]) -> Iterator[tuple[str, list[list[str]]]]:
    """Yields definitions and declarations too."""
    for at, token in enumerate(tokens[:-1]):
        if tokens[at + 1] == "(" and token.isidentifier():
            yield token, items(tokens, at + 1)


def rules(tokens: list[str]) -> Iterator[list[str]]:
    """Yields the first member of each struct rule, whether it is a variable or a literal."""
    for at in range(len(tokens)):
        if tokens[at:at + 2] == ["struct", "rule"]:
            if tokens[at + 2:at + 4] == [")", "{"]:
                yield items(tokens, at + 3)[0]
            elif tokens[at + 3:at + 5] == ["=", "{"]:
                yield items(tokens, at + 4)[0]


def checks(sources: list[Path]) -> list[str]:
    text = "\n".join(source.read_text(encoding="utf-8") for source in sources)
    tokens = [token for token in TOKEN.findall(text) if not token.startswith("/*")]
    macros = set(re.findall(r"#define (\w+)\(", text))
    every_call = list(calls(tokens))
    places = {(name, place) for name, arguments in every_call
              for place, words in enumerate(arguments)
              if words == ["const", "char", "*", "check"]
              or (name in macros and words == ["check"])}
    given = [words for name, arguments in every_call for place, words in enumerate(arguments)
             if (name, place) in places]
    return sorted({word for words in [*given, *rules(tokens)] for word in words
                   if NAME.fullmatch(word)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("depfile", type=Path)
    args = parser.parse_args()

    folder = Path(__file__).resolve().parents[1]
    sources = sorted(folder.rglob("*.[ch]"))
    names = "".join(f"\t{name},\n" for name in checks(sources))
    args.output.write_text(f"const char *const check_names[] = {{\n{names}\t0\n}};\n")
    # A new source file shows as a change to a meson.build.
    needs = [str(path).replace(" ", r"\ ") for path in [*sources, *folder.rglob("meson.build")]]
    args.depfile.write_text(f"{args.output}: {' '.join(needs)}\n")


if __name__ == "__main__":
    main()
