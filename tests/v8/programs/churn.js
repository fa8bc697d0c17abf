// churn.js CPU_SECONDS: makes ever new pairs of functions, in which callerN calls only calleeN, while the
// collector frees and moves their code. Needs --expose-gc.
function pair(n) {
  const padding = 'x ^= x >>> 3;'.repeat(n % 7);
  return new Function(`
    function callee${n}(x) { for (let i = 0; i < 300; i++) { x = (x * 31 + i) | 0; ${padding} } return x; }
    return function caller${n}(x) { for (let i = 0; i < 100; i++) { x += callee${n}(x) & 1; } return x; };`)();
}

const kept = [];
const seconds = () => process.cpuUsage().user / 1e6;
for (let n = 0, end = seconds() + +process.argv[2]; seconds() < end; n++) {
  kept[n % 13] = pair(n);
  for (const each of kept) each(n), each(n);
  if (n % 10 == 0) gc();
}
