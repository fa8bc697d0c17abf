package work;

/** Programs that spend their time in their own code. */
class Own {
  static int distance(String a, String b) {
    int[] above = new int[b.length() + 1], row = new int[b.length() + 1];
    for (int j = 0; j < above.length; j++) above[j] = j;
    for (int i = 0; i < a.length(); i++) {
      row[0] = i + 1;
      for (int j = 0; j < b.length(); j++) {
        int replace = above[j] + (a.charAt(i) == b.charAt(j) ? 0 : 1);
        row[j + 1] = Math.min(replace, Math.min(above[j + 1], row[j]) + 1);
      }
      int[] spare = above;
      above = row;
      row = spare;
    }
    return above[b.length()];
  }

  static long text(int rounds) {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < 200; i++) text.append(i * 104729);
    long sum = 0;
    for (int i = 0; i < rounds; i++) sum += distance(text.toString(), text.reverse().toString());
    return sum;
  }

  static int fibonacci(int n) {
    return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
  }

  static long recursion(int rounds) {
    long sum = 0;
    for (int i = 0; i < rounds; i++) sum += fibonacci(30 + i % 2);
    return sum;
  }

  static long matrix(int rounds) {
    int n = 400;
    double[][] a = new double[n][n], b = new double[n][n], c = new double[n][n];
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < n; j++) b[j][i] = a[i][j] = (i ^ j) % 7;
    }
    for (int round = 0; round < rounds; round++) multiply(a, b, c, n);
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

  interface Term {
    long value(long x);
  }

  record Variable() implements Term {
    public long value(long x) {
      return x;
    }
  }

  record Sum(Term left, Term right) implements Term {
    public long value(long x) {
      return left().value(x) + right().value(x + 1);
    }
  }

  record Choice(Term even, Term odd) implements Term {
    public long value(long x) {
      return x % 2 == 0 ? even().value(x / 2) : odd().value(3 * x);
    }
  }

  static Term grow(int depth) {
    if (depth == 0) return new Variable();
    Term left = grow(depth - 1), right = grow(depth - 1);
    return depth % 3 == 0 ? new Choice(left, right) : new Sum(left, right);
  }

  static long trees(int rounds) {
    long sum = 0;
    for (int i = 0; i < rounds; i++) {
      Term term = grow(11);
      for (int x = 0; x < 10; x++) sum += term.value(i + x);
    }
    return sum;
  }
}
