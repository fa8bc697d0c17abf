"""Prints the line tables and bytecode of real functions as JSON, with what Python makes of them."""

import asyncio.base_events
import dis
import json
import types


def codes(code):
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from codes(constant)


def described(code):
    def operand(each):
        if each.opcode in dis.hasname or each.opcode in dis.haslocal:
            return each.argval if isinstance(each.argval, str) else ", ".join(each.argval)
        is_jump = each.opcode in dis.hasjrel + dis.hasjabs and each.opname != "END_ASYNC_FOR"
        return f"to {each.argval}" if is_jump else None

    cells = [name for name in code.co_cellvars if name not in code.co_varnames]
    return {
        "first_line": code.co_firstlineno,
        "table": list(code.co_linetable),
        "bytecode": list(code.co_code),
        "names": code.co_names,
        "variables": [*code.co_varnames, *cells, *code.co_freevars],
        "lines": [line or 0 for start, end, line in code.co_lines() for _ in range(start, end, 2)],
        "instructions": [[each.offset, each.opname, operand(each)] for each in dis.get_instructions(code)],
    }


with open(asyncio.base_events.__file__) as source:
    module = compile(source.read() + "\n" * 5000 + "far = lambda: 1\n", "module", "exec")
print(json.dumps([described(code) for code in codes(module)]))
