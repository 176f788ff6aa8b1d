"""Prints what released programs and scripts rely on, one fact a line. Usage: abi.py BUILD_DIR

The compiler measures the layouts and constants. Reserved fields are no facts, so they can be used.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "man"))
import headers  # noqa: E402
import helptext  # noqa: E402

# Programs only get pointers to these, so they may grow.
OWNED_BY_LIBRARY = {"rnic_setting_info"}
PROBE = """
#include <softrnic/softrnic.h>
#include <stdio.h>
int main(void)
{
    const struct rnic_setting_info *each;

    for (unsigned int i = 0; (each = rnic_describe_setting(i)); i++)
        printf("setting %%s is %%s\\n", each->name, each->variable);
    %s
}
"""


def exports(library):
    """Each symbol, with its version if it has one."""
    dynamic = [] if library.suffix == ".a" else ["-D"]
    table = subprocess.check_output(["nm", "-g", "--defined-only", *dynamic, library], text=True)
    return dict(re.findall(r"^\w+ [^A] ([^@\s]+)@*(\S*)$", table, re.M))


def declarations(*kinds):
    return [each for header in headers.read_all() for each in header.declarations
            if each.kind in kinds]


def signature(declaration):
    """Its type, without the parameters' names."""
    code = re.sub(r"(?<=[ *])\w+(?=[,)])", "", declaration.bare().rstrip(";"))
    return re.sub(r" (?=[,)])", "", code.replace(declaration.name, ""))


def fields(struct):
    """Each field's name and type, those of anonymous unions too."""
    body = re.sub(r"union \{|\};", "", struct.bare().split("{", 1)[1])
    for member in filter(None, map(str.strip, body.split(";"))):
        match = re.fullmatch(r"([\w *]+?) ?(\w+)(\[\w+\])?", member)
        if not match:
            sys.exit(f"struct {struct.name}: cannot read '{member}'; declare one field a line")
        if not match[2].startswith("reserved"):
            yield match[2], match[1]


def measurements():
    def show(text, *values):
        return f'printf("{text}\\n"' + "".join(f", (long long)({v})" for v in values) + ");"

    for struct in declarations("struct"):
        tag = f"struct {struct.name}"
        if struct.name not in OWNED_BY_LIBRARY:
            yield show(f"{tag} has %lld bytes, aligned to %lld", f"sizeof({tag})",
                       f"_Alignof({tag})")
        for name, kind in fields(struct):
            yield show(f"field {struct.name}.{name} is {kind}, %lld bytes at %lld",
                       f"sizeof((({tag} *)0)->{name})", f"offsetof({tag}, {name})")
    for each in declarations("enum", "macro"):
        enumerators = re.findall(r"[{,] (RNIC_\w+)", each.bare())
        for name in enumerators if each.kind == "enum" else [each.name]:
            yield show(f"constant {name} is %lld", name)


def measured_facts(library):
    with tempfile.TemporaryDirectory() as folder:
        probe = Path(folder, "probe")
        subprocess.run([*shlex.split(os.environ.get("CC", "cc")), "-I", headers.FOLDER.parent,
                        "-o", probe, "-xc", "-", "-xnone", library,
                        f"-Wl,-rpath,{library.parent}"],
                       input=PROBE % "\n".join(measurements()), text=True, check=True)
        return subprocess.check_output([probe], text=True).splitlines()


def flag_facts(build):
    commands = {f"softrnic {name}": text
                for name, text in helptext.subcommands(build / "softrnic").items()}
    commands["softrnic-agent"] = helptext.read(build / "conformance/softrnic-agent")
    for name, text in commands.items():
        if "Settings" in text.tables:
            yield f"flag {name} takes the settings"
        for row, _ in text.tables["Flags"]:
            for flag in re.findall(r"(?:^| )(-[\w-]+)", row):
                yield f"flag {name} {flag}" + ("" if row.split()[-1][0] == "-" else " VALUE")


def facts(build):
    library = build / "src/libsoftrnic.so"
    versions = exports(library)
    dynamic = subprocess.check_output(["objdump", "-p", library], text=True)
    yield "soname " + re.search(r"SONAME\s+(\S+)", dynamic)[1]
    for call in declarations("call"):
        if call.name in versions:
            yield f"call {call.name}@{versions[call.name]} is {signature(call)}"
    for each in declarations("typedef", "inline"):
        yield f"{each.kind} {each.name} is {signature(each).split(' {')[0]}"
    yield from measured_facts(library)
    yield from flag_facts(build)


if __name__ == "__main__":
    print("\n".join(sorted(facts(Path(sys.argv[1]).resolve()))))
