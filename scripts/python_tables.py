#!/usr/bin/python3
"""Writes the tables under src/runtimes/python from every supported version of CPython.

usage: scripts/python_tables.py PYTHON...

Give one interpreter for each minor version, in ascending order, with its headers installed. Layouts come from
those headers, free-threaded ones too, and opcodes from its module dis.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

OUTPUT = Path(__file__).resolve().parent.parent / "src" / "runtimes" / "python"
BANNER = "Written by scripts/python_tables.py. Do not edit."

RUNTIME, INTERPRETER, THREAD = "_PyRuntimeState", "PyInterpreterState", "PyThreadState"
FRAME, CODE, KEYS = "_PyInterpreterFrame", "PyCodeObject", "PyDictKeysObject"


def at(structure: str, member: str) -> str:
    return f"offsetof({structure}, {member})"


# The members of Layout (layout.h), in its order. Each has an expression, or one for each minor version from
# which it holds. Before the first, and for None, the member is left out.
FIELDS = {
    "type": at("PyObject", "ob_type"),
    "size": at("PyVarObject", "ob_size"),
    "local_references": {13: "FREE_THREADED(offsetof(PyObject, ob_ref_local))"},
    "shared_references": {13: "FREE_THREADED(offsetof(PyObject, ob_ref_shared))"},
    "interpreters": at(RUNTIME, "interpreters.head"),
    "main_thread": at(RUNTIME, "main_thread"),
    "runtime_gil": {10: at(RUNTIME, "ceval.gil"), 12: None},
    "interpreter.next": at(INTERPRETER, "next"),
    "interpreter.threads": {10: at(INTERPRETER, "tstate_head"), 11: at(INTERPRETER, "threads.head")},
    "interpreter.gil": {12: at(INTERPRETER, "ceval.gil")},
    "interpreter.collector": at(INTERPRETER, "gc"),
    "interpreter.collecting": at("struct _gc_runtime_state", "collecting"),
    "gil_holder": at("struct _gil_runtime_state", "last_holder"),
    "gil_locked": at("struct _gil_runtime_state", "locked"),
    "gil_size": "sizeof(struct _gil_runtime_state)",
    "previous_thread": at(THREAD, "prev"),
    "next_thread": at(THREAD, "next"),
    "thread_interpreter": at(THREAD, "interp"),
    "thread_status": {13: at(THREAD, "state")},
    "thread_id": at(THREAD, "thread_id"),
    "thread_frame": {10: at(THREAD, "frame"), 11: None, 13: at(THREAD, "current_frame")},
    "base_frame": {15: at(THREAD, "base_frame")},
    "c_frame": {10: at(THREAD, "cframe"), 13: None},
    "stack_chunk": {11: at(THREAD, "datastack_chunk")},
    "stack_top": {11: at(THREAD, "datastack_top")},
    "c_frame_caller": {10: at("CFrame", "previous"), 11: at("_PyCFrame", "previous"), 13: None},
    "c_frame_frame": {11: at("_PyCFrame", "current_frame"), 13: None},
    "caller": {10: at("PyFrameObject", "f_back"), 11: at(FRAME, "previous")},
    "code": {10: at("PyFrameObject", "f_code"), 11: at(FRAME, "f_code"), 13: at(FRAME, "f_executable")},
    "position": {10: at("PyFrameObject", "f_lasti"), 11: at(FRAME, "prev_instr"), 13: at(FRAME, "instr_ptr")},
    "bytecode_copy": {14: f"FREE_THREADED({at(FRAME, 'tlbc_index')})"},
    "owner": {11: at(FRAME, "owner")},
    "locals": {10: at("PyFrameObject", "f_localsplus"), 11: at(FRAME, "localsplus")},
    "flags": at(CODE, "co_flags"),
    "first_line": at(CODE, "co_firstlineno"),
    "code_version": {12: at(CODE, "co_version")},
    "name": {10: at(CODE, "co_name"), 11: at(CODE, "co_qualname")},
    "file": at(CODE, "co_filename"),
    "line_table": at(CODE, "co_linetable"),
    "names": at(CODE, "co_names"),
    "variable_names": {10: at(CODE, "co_varnames"), 11: at(CODE, "co_localsplusnames")},
    "executors": {13: at(CODE, "co_executors")},
    "bytecode_copies": {14: f"FREE_THREADED({at(CODE, 'co_tlbc')})"},
    "bytecode": {10: at(CODE, "co_code"), 11: at(CODE, "co_code_adaptive")},
    "text_length": at("PyASCIIObject", "length"),
    "text_state": at("PyASCIIObject", "state"),
    "text_kind_bit": "kind_bit()",
    "ascii_text": "sizeof(PyASCIIObject)",
    "wide_text": "sizeof(PyCompactUnicodeObject)",
    "bytes": at("PyBytesObject", "ob_sval"),
    "tuple_items": at("PyTupleObject", "ob_item"),
    "digits": {10: at("PyLongObject", "ob_digit"), 12: at("PyLongObject", "long_value.ob_digit")},
    "bound_self": at("PyCFunctionObject", "m_self"),
    "type_name": at("PyTypeObject", "tp_name"),
    "type_size": at("PyTypeObject", "tp_basicsize"),
    "type_base": at("PyTypeObject", "tp_base"),
    "type_dict_offset": at("PyTypeObject", "tp_dictoffset"),
    "type_keys": at("PyHeapTypeObject", "ht_cached_keys"),
    "dict_keys": at("PyDictObject", "ma_keys"),
    "dict_values": at("PyDictObject", "ma_values"),
    # 3.10 keeps this structure in Objects/dict-common.h, which is not installed.
    "keys_size": {10: "8", 11: at(KEYS, "dk_log2_index_bytes")},
    "keys_kind": {11: at(KEYS, "dk_kind")},
    "keys_count": {10: "32", 11: at(KEYS, "dk_nentries")},
    "keys_indices": {10: "40", 11: at(KEYS, "dk_indices")},
    "first_value": {11: at("PyDictValues", "values")},
    "managed_dict": {11: "24", 13: "-MANAGED_DICT_OFFSET"},
}

# Where _Py_DebugOffsets, from 3.13, tells the same.
PUBLISHED = {
    "type": "pyobject.ob_type",
    "interpreters": "runtime_state.interpreters_head",
    "next_thread": "thread_state.next",
    "thread_interpreter": "thread_state.interp",
    "thread_id": "thread_state.thread_id",
    "thread_frame": "thread_state.current_frame",
    "stack_chunk": "thread_state.datastack_chunk",
    "caller": "interpreter_frame.previous",
    "code": "interpreter_frame.executable",
    "position": "interpreter_frame.instr_ptr",
    "owner": "interpreter_frame.owner",
    "locals": "interpreter_frame.localsplus",
    "first_line": "code_object.firstlineno",
    "name": "code_object.qualname",
    "file": "code_object.filename",
    "line_table": "code_object.linetable",
    "variable_names": "code_object.localsplusnames",
    "bytecode": "code_object.co_code_adaptive",
    "text_length": "unicode_object.length",
    "text_state": "unicode_object.state",
    "ascii_text": "unicode_object.asciiobject_size",
    "bytes": "bytes_object.ob_sval",
    "tuple_items": "tuple_object.ob_item",
    "dict_keys": "dict_object.ma_keys",
}
PUBLISHED_INTERPRETER = {
    "next": "interpreter_state.next",
    "threads": "interpreter_state.threads_head",
    "gil": "interpreter_state.ceval_gil",
    "collector": "interpreter_state.gc",
    "collecting": "gc.collecting",
}

PRELUDE = """
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>
#include <internal/pycore_runtime.h>
#include <internal/pycore_interp.h>
#if PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#include <internal/pycore_dict.h>
#include <internal/pycore_object.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#endif
#ifdef Py_GIL_DISABLED
#define FREE_THREADED(offset) offset
#else
#define FREE_THREADED(offset) 0
#endif
// The bits `compact` and `ascii` follow the three of `kind`.
static int kind_bit(void) {
  PyASCIIObject text = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
  unsigned bits;
  memcpy(&bits, &text.state, sizeof bits);
  if (bits >> __builtin_ctz(bits) != 0x19) abort();
  return __builtin_ctz(bits);
}
"""

# No header has asyncio's structures, so this finds known objects in them.
PROBE_ASYNCIO = """
import asyncio, ctypes
def place(holder, held):
    words = (ctypes.c_size_t * (type(holder).__basicsize__ // 8)).from_address(id(holder))
    return 8 * list(words).index(id(held))
async def nothing(): pass
loop = asyncio.new_event_loop()
task = loop.create_task(nothing(), name="a name")
handle = loop._ready[0]
print(place(handle, handle._callback), place(handle._callback, task), place(task, task.get_name()))
loop.run_until_complete(task)
loop.close()
"""

LIST_OPCODES = """
import dis, sys
minor = sys.version_info.minor
numbers = getattr(dis, "_all_opmap", dis.opmap)
caches = getattr(dis, "_inline_cache_entries", {})
if isinstance(caches, list):
    caches = dict(zip(dis.opname, caches))
shifts = {"LOAD_GLOBAL": minor >= 11, "LOAD_ATTR": minor >= 12, "LOAD_SUPER_ATTR": 2}
shifts["IMPORT_NAME"] = 2 * (minor >= 15)
for name, number in sorted(numbers.items(), key=lambda each: each[1]):
    base = getattr(dis, "deoptmap", {}).get(name, name).removeprefix("INSTRUMENTED_")
    plain = numbers.get(base)
    if number > 255 or plain is None or name == "ENTER_EXECUTOR":
        continue
    if plain in dis.hasname:
        operand = "n" + str(int(shifts.get(base, 0)))
    elif plain in dis.haslocal or (plain in dis.hasfree and minor >= 11):
        operand = "p" if base.count("_FAST") == 2 else "v"
    elif plain in dis.hasjrel:
        operand = "b" if "BACKWARD" in base else "i" if base == "END_ASYNC_FOR" else "f"
    elif plain in dis.hasjabs:
        operand = "a"
    else:
        has_argument = plain in dis.hasarg if minor >= 12 else plain >= dis.HAVE_ARGUMENT
        operand = "i" if has_argument else "-"
    print(number, name, plain, caches.get(base, 0), operand)
"""


def ask(python: str, program: str) -> str:
    return subprocess.run([python, "-c", program], check=True, stdout=subprocess.PIPE, text=True).stdout


def evaluate(headers: str, expressions: list[str], free_threaded: bool) -> list[int]:
    prints = "".join(f'printf("%ld\\n", (long)({expression}));\n' for expression in expressions)
    options = ["-I", headers, "-I", f"{headers}/internal", "-I", f"{headers}/internal/mimalloc"]
    options += ["-DPy_GIL_DISABLED=1"] if free_threaded else []
    with tempfile.TemporaryDirectory() as folder:
        source = f"{PRELUDE}int main(void) {{\n{prints}}}"
        subprocess.run(
            ["gcc", *options, "-xc", "-", "-o", f"{folder}/a"], input=source, text=True, check=True
        )
        return [int(line) for line in subprocess.check_output([f"{folder}/a"]).split()]


def expression_for(choices: str | dict, minor: int) -> str | None:
    if isinstance(choices, str):
        return choices
    return choices.get(max((first for first in choices if first <= minor), default=None))


def layout_row(headers: str, minor: int, free_threaded: bool, asyncio_places: list[int]) -> str:
    wanted = {name: expression_for(choices, minor) or "0" for name, choices in FIELDS.items()}
    published = {**PUBLISHED, **{f"interpreter.{name}": at for name, at in PUBLISHED_INTERPRETER.items()}}
    for name, member in published.items() if minor >= 13 else []:
        wanted[f"published {name}"] = at("_Py_DebugOffsets", member)
    values = dict(zip(wanted, evaluate(headers, list(wanted.values()), free_threaded)))

    def interpreter(prefix: str) -> str:
        return (
            "{"
            + ", ".join(str(values[f"{prefix}interpreter.{name}"]) for name in PUBLISHED_INTERPRETER)
            + "}"
        )

    members = {"version": f"{{3, {minor}}}", "is_free_threaded": str(free_threaded).lower()}
    for name in FIELDS:
        if name.startswith("interpreter."):
            members["interpreter"] = interpreter("")
        elif values[name] != 0:
            members[name] = str(values[name])
    if minor <= 13:
        # They were measured with the GIL, and each structure starts with an object's header.
        growth = values["size"] - 16
        for name, place in zip(["handle_callback", "step_task", "task_name"], asyncio_places):
            members[name] = str(place + growth)
    if minor >= 13:
        members["published_interpreter"] = interpreter("published ")
        pairs = (f"{{{values[f'published {name}']}, {values[name]}}}" for name in PUBLISHED)
        members["published"] = "{{" + ", ".join(pairs) + "}}"
    return "{" + ", ".join(f".{name} = {value}" for name, value in members.items()) + "},\n"


def main(pythons: list[str]) -> None:
    layouts = {False: f"// {BANNER}\n", True: f"// {BANNER}\n"}
    opcodes = f"{BANNER}\n"
    for python in pythons:
        facts = "import sys, sysconfig; print(sys.version.split()[0], sysconfig.get_path('include'))"
        release, headers = ask(python, facts).strip().split(" ", 1)
        minor = int(release.split(".")[1])
        places = [int(word) for word in ask(python, PROBE_ASYNCIO).split()]
        for free_threaded in [False, True] if minor >= 13 else [False]:
            layouts[free_threaded] += f"// https://github.com/python/cpython/tree/v{release}/Include\n"
            layouts[free_threaded] += layout_row(headers, minor, free_threaded, places)
        opcodes += f"= 3.{minor}\n{ask(python, LIST_OPCODES)}"
    (OUTPUT / "layouts.inc").write_text(layouts[False])
    (OUTPUT / "free_threaded_layouts.inc").write_text(layouts[True])
    (OUTPUT / "opcodes.txt").write_text(opcodes)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main(sys.argv[1:])
