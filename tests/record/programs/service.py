def mix(x):
    for i in range(100_000):
        x = (x * 31 + i) % 65521  # hot
    return x


print("started", flush=True)
while True:
    mix(1)
