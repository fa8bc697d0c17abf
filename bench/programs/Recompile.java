// Runs javac with these arguments again and again, as a build daemon would.
public class Recompile {
  public static void main(String[] arguments) {
    while (javax.tools.ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments) == 0) {
      System.out.println("compiled");
    }
  }
}
