import java.net.URI;
import java.nio.file.*;
import java.util.*;
import java.util.stream.*;

// Links, and so verifies, every class of java.base and jdk.compiler. In JDK 8 they are rt.jar and tools.jar.
public class LinkAll {
  static List<Path> roots() throws Exception {
    Path home = Paths.get(System.getProperty("java.home"));
    if (!Files.exists(home.resolve("lib/rt.jar"))) {
      FileSystem image = FileSystems.getFileSystem(URI.create("jrt:/"));
      return Arrays.asList(image.getPath("/modules/java.base"), image.getPath("/modules/jdk.compiler"));
    }
    List<Path> roots = new ArrayList<>();
    for (String jar : new String[] {"lib/rt.jar", "../lib/tools.jar"}) {
      roots.add(FileSystems.newFileSystem(home.resolve(jar), (ClassLoader) null).getPath("/"));
    }
    return roots;
  }

  // Loads after all the rest, so that its method has a high id.
  static class Late {
    static int same(int value) {
      return value;
    }
  }

  public static void main(String[] arguments) throws Exception {
    int linked = 0;
    for (Path root : roots()) {
      for (Path file : Files.walk(root).collect(Collectors.toList())) {
        String name = root.relativize(file).toString().replace('/', '.');
        if (!name.endsWith(".class") || name.equals("module-info.class")) continue;
        Class.forName(name.substring(0, name.length() - 6), false, LinkAll.class.getClassLoader())
            .getDeclaredConstructors();
        linked++;
      }
    }
    System.out.println(Late.same(linked));
  }
}
