# Spends its time in a gem and in the standard library.

require "./vendor/bundle/ruby/gems/slow-1.2.0/lib/slow"
require "shellwords"

finish = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) + 0.25
while Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID) < finish
  Slow.work # uses the gem
  Shellwords.split("a b " * 100) # uses the library
end
