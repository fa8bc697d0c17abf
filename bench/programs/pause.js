// Reads the clock under 60 frames, and prints the percentage of its time that gaps of 1 µs to 1 ms took.
function watch(length) {
  let lost = 0;
  for (let previous = performance.now(), end = previous + length; previous < end; ) {
    const time = performance.now();
    if (time - previous > 0.001 && time - previous < 1) lost += time - previous;
    previous = time;
  }
  return (100 * lost) / length;
}

const descend = (depth, length) => (depth == 0 ? watch(length) : descend(depth - 1, length) + 0);
descend(60, 100);
console.log(descend(60, 700).toFixed(3));
