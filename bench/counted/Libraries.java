package work;

import com.google.common.base.*;
import com.google.common.cache.*;
import com.google.common.collect.*;
import java.sql.*;

/** Programs that spend their time in Debian's libraries. */
class Libraries {
  static long guava(int rounds) {
    String text = Joiner.on(", ").join(Lists.transform(Jdk.orders(3000), order -> "item_" + order.customer()));
    LoadingCache<String, String> names = CacheBuilder.newBuilder().maximumSize(280)
        .build(CacheLoader.from(name -> CaseFormat.LOWER_UNDERSCORE.to(CaseFormat.UPPER_CAMEL, name)));
    long sum = 0;
    for (int i = 0; i < rounds; i++) {
      Multiset<String> seen = HashMultiset.create();
      for (String word : Splitter.on(',').trimResults().split(text)) seen.add(names.getUnchecked(word));
      sum += ImmutableSortedSet.copyOf(seen.elementSet()).size();
    }
    return sum;
  }

  static long database(int rounds) throws SQLException {
    try (Connection connection = DriverManager.getConnection("jdbc:h2:mem:")) {
      connection.createStatement().execute("create table orders(number int primary key, customer varchar, cents int)");
      PreparedStatement insert = connection.prepareStatement("insert into orders values (?, ?, ?)");
      for (Jdk.Order order : Jdk.orders(5000)) {
        insert.setInt(1, order.number());
        insert.setString(2, order.customer());
        insert.setInt(3, order.cents());
        insert.execute();
      }
      PreparedStatement query =
          connection.prepareStatement("select customer, sum(cents) from orders where cents > ? group by customer");
      long sum = 0;
      for (int i = 0; i < rounds; i++) {
        query.setInt(1, i);
        for (ResultSet rows = query.executeQuery(); rows.next(); ) sum += rows.getLong(2);
      }
      return sum;
    }
  }
}
