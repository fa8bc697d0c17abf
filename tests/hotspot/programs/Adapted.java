/** Interpreted and compiled code call each other, with so many arguments that the adapters take time. */
public class Adapted {
  static long compiled(long a, long b, long c, long d, long e, long f, long g, long h, int depth) {
    return depth == 0 ? a : interpreted(b, c, d, e, f, g, h, a, depth - 1);
  }

  static long interpreted(long a, long b, long c, long d, long e, long f, long g, long h, int depth) {
    return compiled(b, c, d, e, f, g, h, a, depth);
  }

  public static void main(String[] arguments) {
    Work.repeat(Long.parseLong(arguments[0]), () -> {
      for (int i = 0; i < 1000; i++) Work.sink = compiled(1, 2, 3, 4, 5, 6, 7, 8, 3);
    });
  }
}
