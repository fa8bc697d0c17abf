// Has a frame of each of V8's tiers. Needs --allow-natives-syntax.
class Cart {
  total(waits) {
    return [waits].map(baseline)[0];
  }
}

function baseline(waits) {
  return maglev(waits) + 1;
}

function maglev(waits) {
  return inMaglev(waits) + 1;
}

function inMaglev(waits) {
  return next(waits) + 1;
}

function turbofan(waits) {
  return inTurbofan(waits) + 1;
}

function inTurbofan(waits) {
  return spin(waits) + 1;
}

function spin(waits) {
  if (waits && process.env.DEOPTIMISE) for (const each of [maglev, turbofan]) %DeoptimizeFunction(each);
  let value = waits ? require('fs').writeSync(1, 'ready\n') : 0;
  while (waits) value ^= 3;
  return value;
}

%NeverOptimizeFunction(spin);
for (const each of [maglev, inMaglev, turbofan, inTurbofan]) %PrepareFunctionForOptimization(each);
let next = spin; // A call with two targets is not inlined.
baseline(false), next = turbofan, baseline(false);
%OptimizeFunctionOnNextCall(turbofan);
baseline(false);
if (parseInt(process.versions.node) >= 23) eval('%OptimizeMaglevOnNextCall(maglev)');
baseline(false);
%CompileBaseline(baseline);
new Cart().total(true);
