import java.util.*;

/** Keeps its heap nearly full, so that its cost is the collector. */
public class Hoard {
  public static void main(String[] arguments) {
    List<int[]> kept = new ArrayList<>();
    for (int i = 0; i < 1_000_000; i++) kept.add(new int[6]);
    long end = System.nanoTime() + (long) (Double.parseDouble(arguments[0]) * 1e9);
    for (int i = 0; i % 1000 != 0 || System.nanoTime() < end; i++) kept.set((int) (i * 7919L % kept.size()), new int[6]);
  }
}
