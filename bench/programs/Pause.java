import java.util.Arrays;

/**
 * Reads the clock under 60 frames of about 13 KB in all, and prints the median of the gaps above a
 * microsecond. The argument is the seconds to run once warm.
 */
public class Pause {
  static final int[] GAPS = new int[1 << 20];
  static final long[] CELLS = new long[24];
  static int gaps;

  static void watch(long nanoseconds) {
    long previous = System.nanoTime();
    for (long end = previous + nanoseconds; previous < end; ) {
      long now = System.nanoTime();
      if (now - previous > 1000 && gaps < GAPS.length) GAPS[gaps++] = (int) (now - previous);
      previous = now;
    }
  }

  /** Its frame is large because these values live across the call. */
  static long descend(int depth, long nanoseconds) {
    long[] v = CELLS;
    long a = v[0], b = v[1], c = v[2], d = v[3], e = v[4], f = v[5], g = v[6], h = v[7];
    long i = v[8], j = v[9], k = v[10], l = v[11], m = v[12], n = v[13], o = v[14], p = v[15];
    long q = v[16], r = v[17], s = v[18], t = v[19];
    if (depth == 0) watch(nanoseconds);
    long x = depth == 0 ? 0 : descend(depth - 1, nanoseconds);
    x = ((((((x * a + b) * c + d) * e + f) * g + h) * i + j) * k + l) * m + n;
    return ((x * o + p) * q + r) * s + t;
  }

  public static void main(String[] arguments) {
    for (int i = 0; i < 20_000; i++) descend(60, 1000);
    System.out.println("warm");
    gaps = 0;
    for (int i = 0; i < 100 * Integer.parseInt(arguments[0]); i++) descend(60, 10_000_000);
    Arrays.sort(GAPS, 0, gaps);
    System.out.println(GAPS[gaps / 2] / 1000.0);
  }
}
