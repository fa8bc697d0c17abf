package com.example.mail;

import com.google.common.base.Splitter;
import com.google.common.collect.*;
import java.lang.management.*;
import java.util.*;
import org.apache.commons.lang3.StringUtils;

/** Is packed into one jar with its dependencies. */
public class Duplicates {
  static int similar(String name, List<String> others) {
    int found = 0;
    for (String other : others) {
      if (StringUtils.getLevenshteinDistance(name, other) < 3) found++; // planted
    }
    return found;
  }

  public static void main(String[] arguments) {
    ThreadMXBean threads = ManagementFactory.getThreadMXBean();
    long planted = 0, found = 0;
    for (int round = 0; round < 400; round++) {
      StringBuilder text = new StringBuilder();
      for (int i = 0; i < 3000; i++) text.append("customer.").append(i * 7919 % 5000).append("@example.com, ");
      List<String> names = Splitter.on(',').trimResults().splitToList(text);
      found += ImmutableSortedSet.copyOf(names).size();
      long start = threads.getCurrentThreadCpuTime();
      found += similar(names.get(round), names);
      planted += threads.getCurrentThreadCpuTime() - start;
    }
    System.out.println(found);
    System.out.println(planted / 1e9 + " " + ProcessHandle.current().info().totalCpuDuration().get().toMillis() / 1e3);
  }
}
