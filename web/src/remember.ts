/** Gives a function that works a value out again only when something that it depends on has changed. */
export function remembered() {
  const last = new Map<string, { inputs: unknown[]; value: unknown }>();
  return <Value>(name: string, inputs: unknown[], compute: () => Value): Value => {
    if (!last.get(name)?.inputs.every((input, i) => input === inputs[i]))
      last.set(name, { inputs, value: compute() });
    return last.get(name)!.value as Value;
  };
}
