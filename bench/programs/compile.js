// compile.js TYPESCRIPT ROUNDS: has that TypeScript compiler check its own declarations, again and again.
const path = require('path');
const ts = require(process.argv[2]);

console.log('ready');
for (let round = 0; round < +process.argv[3]; round++) {
  const declarations = path.join(path.dirname(require.resolve(process.argv[2])), 'typescript.d.ts');
  ts.getPreEmitDiagnostics(ts.createProgram([declarations], {strict: true, types: []}));
}
