function mix(x) {
  for (let i = 0; i < 100000; i++) x = (x * 31 + i) % 65521; // hot
  return x;
}

console.log("started");
for (let x = 1; x >= 0; ) x = mix(x);
