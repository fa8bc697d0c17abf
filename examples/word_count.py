"""Counts the words of Python's own standard library for a few seconds: something real to profile."""

import collections
import pathlib
import re
import sysconfig
import time

sources = sorted(pathlib.Path(sysconfig.get_path("stdlib")).glob("*.py"))
counts: collections.Counter[str] = collections.Counter()
while time.process_time() < 3:
    for source in sources:
        text = source.read_text(encoding="utf-8")
        counts.update(word.lower() for word in re.findall(r"[A-Za-z]+", text))
        compile(text, str(source), "exec")
print("The commonest words are", ", ".join(word for word, _ in counts.most_common(5)))
