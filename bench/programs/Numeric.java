// Kernels of two or three seconds each, named by the first argument.
public class Numeric {
  static long matrix() {
    int n = 400;
    double[][] a = new double[n][n], b = new double[n][n], c = new double[n][n];
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < n; j++) b[j][i] = a[i][j] = (i ^ j) % 7;
    }
    for (int round = 0; round < 320; round++) multiply(a, b, c, n);
    return (long) c[7][9];
  }

  static void multiply(double[][] a, double[][] b, double[][] c, int n) {
    for (int i = 0; i < n; i++) {
      double[] out = c[i];
      for (int k = 0; k < n; k++) {
        double factor = a[i][k];
        double[] row = b[k];
        for (int j = 0; j < n; j++) out[j] += factor * row[j];
      }
    }
  }

  static long sieve() {
    long primes = 0;
    for (int round = 0; round < 900; round++) {
      boolean[] composite = new boolean[1000000];
      for (int i = 2; i < composite.length; i++) {
        if (composite[i]) continue;
        primes++;
        for (int j = 2 * i; j < composite.length; j += i) composite[j] = true;
      }
    }
    return primes;
  }

  static long collatz() {
    long steps = 0;
    for (int start = 1; start < 11000000; start++) {
      for (long n = start; n != 1; steps++) n = (n & 1) == 0 ? n >> 1 : 3 * n + 1;
    }
    return steps;
  }

  static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
  }

  static final class Body {
    double x, y, z, vx, vy, vz, mass;

    void attract(Body other) {
      double dx = x - other.x, dy = y - other.y, dz = z - other.z;
      double squared = dx * dx + dy * dy + dz * dz + 0.01;
      double pull = 0.01 * other.mass / (squared * Math.sqrt(squared));
      vx -= dx * pull;
      vy -= dy * pull;
      vz -= dz * pull;
    }
  }

  static long bodies() {
    Body[] all = new Body[16];
    for (int i = 0; i < all.length; i++) {
      Body body = all[i] = new Body();
      body.x = body.mass = i + 1;
      body.y = i * i % 5;
    }
    for (int step = 0; step < 2500000; step++) {
      for (Body body : all) {
        for (Body other : all) body.attract(other);
      }
      for (Body body : all) {
        body.x += body.vx * 0.01;
        body.y += body.vy * 0.01;
        body.z += body.vz * 0.01;
      }
    }
    return (long) all[0].x;
  }

  static int mix(int value) {
    value ^= value >>> 15;
    return value * 0x2c1b3c6d + 1;
  }

  static long sorting() {
    int[] values = new int[200000];
    long sum = 0;
    for (int round = 0, state = 1; round < 175; round++) {
      for (int i = 0; i < values.length; i++) values[i] = state = mix(state + i);
      java.util.Arrays.sort(values);
      sum += Math.max(values[round], values[round + 1]);
    }
    return sum;
  }

  static long run(String kernel) {
    switch (kernel) {
      case "matrix": return matrix();
      case "sieve": return sieve();
      case "collatz": return collatz();
      case "fibonacci": return fibonacci(44) + fibonacci(42);
      case "bodies": return bodies();
      case "sorting": return sorting();
      default: throw new IllegalArgumentException(kernel);
    }
  }

  // With a second argument, the work is done outside the main thread.
  public static void main(String[] arguments) {
    Thread worker = new Thread(() -> System.out.println(run(arguments[0])));
    if (arguments.length > 1) worker.start();
    else worker.run();
  }
}
