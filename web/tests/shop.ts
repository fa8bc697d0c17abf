// A made-up Java server whose every figure is known: 1,000 samples, and with `waits` 3,000 more.

import { Made, made, write } from "./cases";

const java = (...frames: string[]) =>
  frames.map((frame) => `${frame}|java|module=${/^[a-z.]+(?=\.[A-Z])/.exec(frame)}`).join(";");
const SERVER = java(
  ...Array.from({ length: 40 }, (_, i) => `java.net.Filter${i}.next@java/net/Filter.java:${i + 1}`),
);
const serve = (line: number) => `${SERVER};${java(`shop.Orders.serve@shop/Orders.java:${line}|start=4`)}`;
const FORMAT = java(
  "java.lang.String.format@java/lang/String.java:9",
  "java.util.HashMap.get@java/util/HashMap.java:5",
);
const body = Array.from({ length: 60 }, (_, i) => `    step(${i + 5});\n`).join("");

export function shop(waits = false): string[] {
  write("shop/Orders.java", `package shop;\nclass Orders {\n\n  void serve() {\n${body}  }\n}\n`);
  const samples: Made["samples"] = [
    { stack: `${serve(28)};${FORMAT}`, weight: 380, at: 0.2 },
    { stack: serve(28), weight: 20, at: 0.4 },
    { stack: serve(30), weight: 100, at: 0.6 },
    { stack: SERVER, weight: 50, at: 0.6 },
    { stack: "[JIT compiler]|activity;vtable chunks|stub", weight: 420, at: 0.3, thread: "C2" },
    { stack: "[garbage collection]|activity;mark", weight: 30, at: 0.8, thread: "GC" },
  ];
  if (waits) {
    samples.push(
      { stack: `${serve(31)};read`, weight: 800, at: 0.5, thread: "reader", wait: "socket" },
      { stack: serve(30), weight: 200, at: 0.85, wait: "lock" },
      ...["pool-1", "pool-2"].map((thread) => ({
        stack: "park",
        weight: 1000,
        at: 0.5,
        thread,
        wait: "idle",
      })),
    );
  }
  return [made({ samples, seconds: 1 }), "--source", "."];
}
