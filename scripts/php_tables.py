#!/usr/bin/python3
"""Writes the tables under src/runtimes/php from the headers of every supported PHP version.

usage: scripts/php_tables.py FOLDER...

Each FOLDER holds one release's Zend/ and main/: `php-config --include-dir`, or a source tree after
./configure. The first release of a minor version gives its layout; every one gives a handler list.
"""

import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

OUTPUT = Path(__file__).resolve().parent.parent / "src" / "runtimes" / "php"
BANNER = "Written by scripts/php_tables.py from PHP's headers. Do not edit."

# The members of Layout (layout.h), in its order.
FIELDS = {
    "version": "PHP_VERSION_ID / 100",
    "module_api": "ZEND_MODULE_API_NO",
    "vm_stack_top": "offsetof(zend_executor_globals, vm_stack_top)",
    "vm_stack": "offsetof(zend_executor_globals, vm_stack)",
    "current_frame": "offsetof(zend_executor_globals, current_execute_data)",
    "opline_before_exception": "offsetof(zend_executor_globals, opline_before_exception)",
    "exception_opline": "offsetof(zend_executor_globals, exception_op)",
    "in_request": "offsetof(zend_executor_globals, active)",
    "variable_names": "offsetof(zend_op_array, vars)",
    "opline_count": "offsetof(zend_op_array, last)",
    "oplines": "offsetof(zend_op_array, opcodes)",
    "file": "offsetof(zend_op_array, filename)",
    "start_line": "offsetof(zend_op_array, line_start)",
    "end_line": "offsetof(zend_op_array, line_end)",
    "generator_frame": "offsetof(zend_generator, execute_data)",
    "generator_delegate": "offsetof(zend_generator, node.parent)",
    "generator_placeholder": "offsetof(zend_generator, execute_fake)",
    "server_context": "offsetof(sapi_globals_struct, server_context)",
    "request_method": "offsetof(sapi_globals_struct, request_info.request_method)",
    "request_uri": "offsetof(sapi_globals_struct, request_info.request_uri)",
}

# What layout.h and opcodes.h take to be the same in every version.
CONSTANTS = {
    "sizeof(zend_op)": 32,
    "offsetof(zend_op, op1)": 8,
    "offsetof(zend_op, op2)": 12,
    "offsetof(zend_op, result)": 16,
    "offsetof(zend_op, extended_value)": 20,
    "offsetof(zend_op, lineno)": 24,
    "offsetof(zend_op, opcode)": 28,
    "IS_CONST": 1,
    "IS_TMP_VAR": 2,
    "IS_VAR": 4,
    "IS_CV": 8,
    "ZEND_CALL_FRAME_SLOT": 5,
    "sizeof(zval)": 16,
    "offsetof(zval, u1.v.type)": 8,
    "IS_NULL": 1,
    "IS_FALSE": 2,
    "IS_TRUE": 3,
    "IS_LONG": 4,
    "IS_DOUBLE": 5,
    "IS_STRING": 6,
    "IS_ARRAY": 7,
    "offsetof(zend_execute_data, opline)": 0,
    "offsetof(zend_execute_data, func)": 24,
    "offsetof(zend_execute_data, This)": 32,
    "offsetof(zend_execute_data, prev_execute_data)": 48,
    "ZEND_CALL_CODE": 1 << 16,
    "ZEND_CALL_TOP": 1 << 17,
    "ZEND_CALL_CLOSURE": 1 << 22,
    "ZEND_INTERNAL_FUNCTION": 1,
    "ZEND_USER_FUNCTION": 2,
    "ZEND_EVAL_CODE": 4,
    "ZEND_ACC_CALL_VIA_TRAMPOLINE": 1 << 18,
    "offsetof(zend_function, common.fn_flags)": 4,
    "offsetof(zend_function, common.function_name)": 8,
    "offsetof(zend_function, common.scope)": 16,
    "offsetof(zend_class_entry, name)": 8,
    "offsetof(zend_string, gc.u.type_info)": 4,
    "GC_TYPE_MASK": 15,
    "IS_STR_INTERNED": 64,
    "offsetof(zend_string, len)": 16,
    "offsetof(zend_string, val)": 24,
    "offsetof(sapi_module_struct, name)": 0,
    "offsetof(sapi_globals_struct, global_request_time)": 440,
    "sizeof(((zend_executor_globals*)0)->exception_op)": 96,
    "ZEND_VM_KIND_HYBRID": 4,
}


def release(folder: Path) -> str:
    return re.findall(r'define PHP_VERSION "([\d.]+)', (folder / "main" / "php_version.h").read_text())[0]


def layout(folder: Path) -> list[str]:
    source = "".join(f"#include <{name}.h>\n" for name in ("php", "SAPI", "zend_generators"))
    source += "".join(f'_Static_assert({what} == {value}, "");\n' for what, value in CONSTANTS.items())
    source += "int main(void) {" + "".join(f'printf("%d ", (int)({what}));' for what in FIELDS.values()) + "}"
    includes = [f"-I{folder / part}" for part in (".", "main", "Zend", "TSRM")]
    with tempfile.TemporaryDirectory() as scratch:
        probe = f"{scratch}/probe"
        subprocess.run(
            ["gcc", "-D_GNU_SOURCE", *includes, "-xc", "-", "-o", probe], input=source, text=True, check=True
        )
        return subprocess.run([probe], check=True, capture_output=True, text=True).stdout.split()


def layouts_table(folders: list[Path]) -> list[str]:
    rows: dict[str, str] = {}
    for folder in folders:
        values = layout(folder)
        rows.setdefault(values[0], f"{{{', '.join(values)}}},  // {release(folder)}")
    return [f"// {BANNER}", *rows.values()]


def opcodes_table(folders: list[Path]) -> list[str]:
    """No number has ever been given to a second opcode, so one table serves all versions."""
    names: dict[int, str] = {}
    jumps: dict[int, set[str]] = defaultdict(set)
    for folder in folders:
        definitions = (folder / "Zend" / "zend_vm_def.h").read_text()
        pattern = r"\nZEND_VM_(?:\w*HANDLER|DEFINE_OP)\((\d+), (\w+),?(.*)"
        for number, name, operands in re.findall(pattern, definitions):
            if names.setdefault(int(number), name) != name:
                sys.exit(f"opcode {number} is both {names[int(number)]} and {name}")
            for flag, operand in zip(("kJumpIn1", "kJumpIn2", "kJumpInExtended"), operands.split(",")):
                if "JMP_ADDR" in operand:
                    jumps[int(number)].add(flag)
    return [
        f"// {BANNER}",
        *(
            f'{{"{names.get(number, "")}", {" | ".join(sorted(jumps[number])) or 0}}},'
            for number in range(max(names) + 1)
        ),
    ]


def handlers_table(folders: list[Path]) -> list[str]:
    rows: dict[tuple[str, str], list[str]] = defaultdict(lambda: ["-"] * len(folders))
    for column, folder in enumerate(folders):
        slots: dict[str, list[int]] = defaultdict(list)
        listing = (folder / "Zend" / "zend_vm_handlers.h").read_text()
        for slot, plus, name in re.findall(r"_\((\d+)(\+1)?, (\w+)\)", listing):
            slots[name].append(int(slot) + bool(plus))
        for name, (first, *others) in slots.items():
            rows[name, ",".join(str(slot - first) for slot in (first, *others))][column] = str(first)
    return [
        f"# {BANNER}",
        "# A handler, its slots counted from the first, and its first slot in each release.",
        " ".join(["name", "slots", *map(release, folders)]),
        *(" ".join([*key, *firsts]) for key, firsts in sorted(rows.items())),
    ]


def main() -> None:
    folders = sorted(map(Path, sys.argv[1:]), key=lambda folder: list(map(int, release(folder).split("."))))
    if not folders:
        sys.exit(__doc__)
    for name, table in (
        ("layouts.inc", layouts_table),
        ("opcodes/opcodes.inc", opcodes_table),
        ("handlers.txt", handlers_table),
    ):
        (OUTPUT / name).write_text("\n".join(table(folders)) + "\n")


if __name__ == "__main__":
    main()
