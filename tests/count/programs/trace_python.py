"""Runs a script under Python's own tracing of single instructions.

usage: trace_python.py SCRIPT OUTPUT

Each line of OUTPUT is a count, then a function, an offset, a line and an opcode.
"""

import collections
import dis
import sys
import threading

script, output = sys.argv[1:]
events = []
codes = {}


def on_instruction(code, offset):
    if code.co_filename != script:
        return sys.monitoring.DISABLE
    codes[id(code)] = code
    events.append((id(code), offset))


def on_event(frame, event, argument):
    if frame.f_code.co_filename != script:
        return None
    frame.f_trace_opcodes = True
    if event == "opcode":
        on_instruction(frame.f_code, frame.f_lasti)
    return on_event


with open(script) as source:
    module = compile(source.read(), script, "exec")
if sys.version_info >= (3, 12):
    sys.monitoring.use_tool_id(1, "tracer")
    sys.monitoring.register_callback(1, sys.monitoring.events.INSTRUCTION, on_instruction)
    sys.monitoring.set_events(1, sys.monitoring.events.INSTRUCTION)
else:
    threading.settrace(on_event)
    sys.settrace(on_event)
exec(module, {"__name__": "__main__"})

counts = collections.Counter(events)
with open(output, "w") as out:
    for key, code in codes.items():
        extended = 0
        for each in dis.get_instructions(code):
            # 3.11 tells of an EXTENDED_ARG in the place of what it extends.
            times = counts[key, each.offset] or extended
            extended = times if each.opname == "EXTENDED_ARG" else 0
            if times:
                print(times, code.co_qualname, each.offset, each.positions.lineno or 0, each.opname, file=out)
