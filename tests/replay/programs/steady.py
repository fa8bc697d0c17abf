import itertools


def spin(_):
    print("ready", flush=True)
    sum(itertools.repeat(0))


def produce():
    yield sorted([1], key=spin)


def relay():
    yield from produce()


def größe():
    return list(relay())


größe()
