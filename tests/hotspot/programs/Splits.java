/** Hot loops whose time divides in known shares. Every step is the same chain of instructions. */
public class Splits {
  static final long K = 0x9e3779b97f4a7c15L;
  static volatile double start = 1.5;

  static long step(long x) {
    return (x ^ x >>> 29) * K;
  }

  static long three(long x) {
    return step(step(step(x)));
  }

  static long one(long x) {
    return step(x);
  }

  static long methods(long x) {
    for (int i = 0; i < 20_000; i++) {
      x = three(x);
      x = one(x);
    }
    return x;
  }

  static long lines(long x) {
    for (int i = 0; i < 20_000; i++) {
      x = (x ^ x >>> 29) * K; x = (x ^ x >>> 29) * K; x = (x ^ x >>> 29) * K; // lines: 30%
      x = (x ^ x >>> 29) * K; // lines: 10%
      x = (x ^ x >>> 29) * K; x = (x ^ x >>> 29) * K; x = (x ^ x >>> 29) * K; x = (x ^ x >>> 29) * K; x = (x ^ x >>> 29) * K; x = (x ^ x >>> 29) * K; // lines: 60%
    }
    return x;
  }

  /** For the interpreter, where a loop's own counting and branching take time too. */
  static long loops(long x) {
    for (int i = 0; i < 3_000; i++) x = (x ^ x >>> 29) * K; // loops: 30%
    for (int i = 0; i < 1_000; i++) x = (x ^ x >>> 29) * K; // loops: 10%
    for (int i = 0; i < 6_000; i++) x = (x ^ x >>> 29) * K; // loops: 60%
    return x;
  }

  /**
   * Each line is one instruction, and a division takes longer than the other two together. Every result
   * is used twice: C2 keeps no position for a value that only feeds one other operation.
   */
  static double skid(double x) {
    for (int i = 0; i < 20_000; i++) {
      x = x + x; // before the division
      x = x / x; // the division
      x = x * x; // after the division
    }
    return x;
  }

  /** Each argument names a loop and its milliseconds, as in "lines=500". */
  public static void main(String[] arguments) {
    for (String argument : arguments) {
      String[] parts = argument.split("=");
      System.out.println("running " + parts[0]);
      Work.repeat(Long.parseLong(parts[1]), round(parts[0]));
    }
  }

  static Runnable round(String loop) {
    if (loop.equals("methods")) return () -> Work.sink = methods(Work.sink | 1);
    if (loop.equals("lines")) return () -> Work.sink = lines(Work.sink | 1);
    if (loop.equals("loops")) return () -> Work.sink = loops(Work.sink | 1);
    return () -> Work.sink = (long) skid(start);
  }
}
