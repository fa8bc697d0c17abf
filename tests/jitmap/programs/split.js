// Spends three quarters of its time in heavy() and a quarter in light().

function heavy(x) {
  for (let i = 0; i < 30000; i++) x = (x * 31 + i) % 1000003; // in heavy
  return x;
}

function light(x) {
  for (let i = 0; i < 10000; i++) x = (x * 31 + i) % 1000003; // in light
  return x;
}

console.log(process.pid);
let x = 1;
while (process.cpuUsage().user < 1200000) {
  for (let i = 0; i < 20; i++) x = light(heavy(x));
}
