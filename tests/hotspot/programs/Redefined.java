import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Its own agent. Each new version of a class takes memory that an older one has given up. */
public class Redefined {
  static Instrumentation instrumentation;

  public static void premain(String options, Instrumentation given) {
    instrumentation = given;
  }

  static class Patient {
    static int inner(int value) {
      return value + 1;
    }

    static void outer() {
      for (int value = 0; value < 10000;) value = inner(value);
    }
  }

  public static void main(String[] arguments) throws Exception {
    byte[] bytes = Files.readAllBytes(Paths.get("Redefined$Patient.class"));
    for (int round = 0; round < 8; round++) {
      Work.repeat(60, () -> Patient.outer());
      if (round % 2 == 0) instrumentation.retransformClasses(Patient.class);
      else instrumentation.redefineClasses(new ClassDefinition(Patient.class, bytes));
    }
  }
}
